#pragma once

#include <functional>
#include <optional>

#include "memsim/command_log.hpp"
#include "memsim/trace_reader.hpp"
#include "memsim/trace_result.hpp"

namespace perwatt::memsim {

struct TraceOptions {
  /// The most requests offered in one cycle; 0 for as many as there are channels.
  int offered_per_cycle = 0;
  /// Whether the run lasts until the writes are in the chips, and not just acknowledged.
  bool drains_writes = false;
  CommandLog* log = nullptr;
};

/// Offers the entries in order until `next` has no more. One that finds no room blocks the rest.
[[nodiscard]] MemsimTrace simulate_trace(const std::function<std::optional<TraceEntry>()>& next,
                                         const Device& device, const TraceOptions& options = {});

}  // namespace perwatt::memsim
