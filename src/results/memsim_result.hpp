#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/units.hpp"
#include "results/machine.hpp"

namespace perwatt {

/// What a simulated memory did.
struct DramActivity {
  /// Requests. Some share a command, and some need none.
  std::int64_t reads = 0, writes = 0;
  std::int64_t read_commands = 0, write_commands = 0;
  /// Read and write commands that were not the first after an activate.
  std::int64_t row_hits = 0;
  std::int64_t activates = 0, precharges = 0, refreshes = 0;
  /// In cycles, summed over reads.
  double read_latency = 0;
  /// Summed over ranks: cycles with a row open, and with none.
  double open_rank_cycles = 0, closed_rank_cycles = 0;

  [[nodiscard]] std::int64_t bursts() const { return read_commands + write_commands; }
  [[nodiscard]] double row_hit_rate() const {
    return bursts() == 0 ? 0 : static_cast<double>(row_hits) / static_cast<double>(bursts());
  }
};

struct DramEnergy {
  Joules activate, read, write, refresh, background;

  [[nodiscard]] Joules total() const { return activate + read + write + refresh + background; }
};

struct MemsimTrace {
  std::string trace;
  std::string device;
  int channels = 0, ranks = 0, burst_bytes = 0;
  /// In bytes per second.
  double peak_bandwidth = 0;
  Seconds clock_period;
  bool drains_writes = false;
  /// That of the last completion, counted from 0.
  std::int64_t cycles = 0;
  DramActivity activity;
  DramEnergy energy;
  /// What reading and simulating the trace took on this machine.
  Seconds host_time;
  std::vector<std::string> warnings;

  [[nodiscard]] Seconds time() const { return clock_period * static_cast<double>(cycles); }
  [[nodiscard]] double requests() const {
    return static_cast<double>(activity.reads + activity.writes);
  }
  [[nodiscard]] double bandwidth() const { return requests() * burst_bytes / time().value; }
  /// In cycles.
  [[nodiscard]] std::optional<double> mean_read_latency() const {
    if (activity.reads == 0) return std::nullopt;
    return activity.read_latency / static_cast<double>(activity.reads);
  }
};

[[nodiscard]] std::string result_json(const Machine& machine, const MemsimTrace& trace);

}  // namespace perwatt
