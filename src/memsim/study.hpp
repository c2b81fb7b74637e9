#pragma once

#include <functional>
#include <string>

#include "memsim/sweep.hpp"

namespace perwatt::memsim {

struct StudyHost {
  int threads = 1;
  double free_bytes = 0;
  /// This is called, on the caller's thread, with the share of the modules that is done.
  std::function<void(double)> progress;
};

/// A result for each module, in order. `matrix` is a file or a shape, as `perwatt spmv` takes it; a
/// complex one is studied in its real form. Throws InputError before simulating anything.
[[nodiscard]] std::vector<GatherResult> study_matrix(const std::string& matrix,
                                                     const std::vector<Module>& modules,
                                                     bool scatters, const StudyHost& host);

}  // namespace perwatt::memsim
