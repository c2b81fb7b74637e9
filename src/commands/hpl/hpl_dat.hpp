#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/file.hpp"

namespace perwatt {

/// What an HPL.dat asks for: every size, with every block size, on every grid.
struct HplDat {
  std::vector<long> sizes;
  std::vector<long> block_sizes;
  /// P and Q.
  std::vector<std::pair<int, int>> grids;
  bool is_column_major = false;
  /// The limit of the residual. At 0 or below, netlib's HPL skips the check.
  double threshold = 16;
  enum class Device { standard_output, standard_error, file } device = Device::standard_output;
  /// As line 3 names it, whatever the device.
  std::string output_file;
  /// The algorithm options that perwatt has no use for, each in a few words.
  std::vector<std::string> unused_options;
};

/// Reads netlib's 31 lines, and ignores what follows. Throws InputError with the file and the line.
[[nodiscard]] HplDat read_hpl_dat(const Path& file);

}  // namespace perwatt
