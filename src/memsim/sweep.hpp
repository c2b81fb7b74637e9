#pragma once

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

}  // namespace perwatt::memsim
