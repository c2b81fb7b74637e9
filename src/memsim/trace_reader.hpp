#pragma once

#include <optional>
#include <string>

#include "core/line_reader.hpp"
#include "memsim/device.hpp"

namespace perwatt::memsim {

struct TraceEntry {
  Address address = 0;
  bool is_write = false;
  /// The first cycle in which it may be offered.
  Cycle cycle = 0;
};

/// Reads the requests of DRAMsim3's, DRAMSim2's and Ramulator's traces one at a time. Faults are
/// InputError.
class TraceReader {
 public:
  explicit TraceReader(const Path& file);

  /// Returns nothing at the end of the file. A file without any request is refused.
  std::optional<TraceEntry> next();

 private:
  [[nodiscard]] TraceEntry parse(std::string_view address, std::string_view rest);

  Path path_;
  LineReader lines_;
  std::string line_;
  /// The first request decides whether all of them have a cycle.
  std::optional<bool> is_timed_;
};

}  // namespace perwatt::memsim
