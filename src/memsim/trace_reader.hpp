#pragma once

#include <optional>
#include <string>

#include "core/line_reader.hpp"
#include "memsim/device.hpp"

namespace perwatt::memsim {

struct TraceEntry {
  Address address = 0;
  bool is_write = false;
  /// It is not offered earlier.
  Cycle cycle = 0;
};

/// Reads the requests of DRAMsim3's, DRAMSim2's and Ramulator's traces one at a time. Faults are
/// InputError.
class TraceReader {
 public:
  explicit TraceReader(const Path& file);

  /// None at the end. A file without any request is refused.
  std::optional<TraceEntry> next();

 private:
  [[nodiscard]] TraceEntry parse(std::string_view address, std::string_view rest);

  Path path_;
  LineReader lines_;
  std::string line_;
  /// The first request says whether they have cycles.
  std::optional<bool> is_timed_;
};

}  // namespace perwatt::memsim
