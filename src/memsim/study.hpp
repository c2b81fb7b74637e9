#pragma once

#include <functional>
#include <string>
#include <vector>

#include "memsim/module.hpp"

namespace perwatt::memsim {

/// The memories that a study compares.
struct Sweep {
  std::vector<Device> devices;
  std::vector<int> channels;
  /// Channel widths in bits, each a power of two. The default is one chip, and also two if they are
  /// less than a full bus.
  std::vector<int> widths;
  /// It is rounded up to whole bursts.
  int interleave_bytes = 1;
  GatherSettings settings;
};

/// For each device, lists a gather memory for each width and number of channels, and then a cached
/// memory for each number of pins. A width below a chip's is skipped, and InputError is thrown if
/// that leaves a device with none.
[[nodiscard]] std::vector<Module> modules_of(const Sweep& sweep);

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
