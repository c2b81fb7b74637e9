#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/units.hpp"

namespace perwatt {

constexpr const char* dram_energy_covers = "the DRAM chips";

/// What a simulated memory did.
struct DramActivity {
  /// These count requests. Some requests share a command, and some need none.
  std::int64_t reads = 0, writes = 0;
  std::int64_t read_commands = 0, write_commands = 0;
  /// Read and write commands that were not the first after an activate.
  std::int64_t row_hits = 0;
  std::int64_t activates = 0, precharges = 0, refreshes = 0;
  /// The latencies of all reads together, in cycles.
  double read_latency = 0;
  /// The cycles in which a rank had a row open, and had none, summed over the ranks.
  double open_rank_cycles = 0, closed_rank_cycles = 0;

  [[nodiscard]] std::int64_t bursts() const { return read_commands + write_commands; }
  [[nodiscard]] double row_hit_rate() const {
    return bursts() == 0 ? 0 : static_cast<double>(row_hits) / static_cast<double>(bursts());
  }
};

struct DramEnergy {
  Joules activate, read, write, refresh, background;

  [[nodiscard]] Joules total() const { return activate + read + write + refresh + background; }

  void fields(auto& field) {
    field("activate", activate);
    field("read", read);
    field("write", write);
    field("refresh", refresh);
    field("background", background);
  }
};

struct MemsimTrace {
  std::string trace;
  std::string device;
  int channels = 0, ranks = 0, burst_bytes = 0;
  /// In bytes per second.
  double peak_bandwidth = 0;
  Seconds clock_period;
  bool drains_writes = false;
  /// The cycle in which the last request completed, counted from 0.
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

  void fields(auto& field) {
    field("simulated", true);
    field("trace", trace);
    field("device", device);
    field("channels", channels);
    field("ranks", ranks);
    field("request_bytes", burst_bytes);
    field("reads", activity.reads);
    field("writes", activity.writes);
    field("drained_writes", drains_writes);
    field("cycles", cycles);
    field("time_s", time());
    field("bandwidth_gb_s", bandwidth() / 1e9);
    field("peak_gb_s", peak_bandwidth / 1e9);
    field("row_hit_rate", activity.row_hit_rate());
    field("read_latency_cycles", mean_read_latency());
    field("activates", activity.activates);
    field("precharges", activity.precharges);
    field("refreshes", activity.refreshes);
    field("read_commands", activity.read_commands);
    field("write_commands", activity.write_commands);
    field("energy_j", energy.total());
    field("energy_parts_j", energy);
    field("energy_covers", dram_energy_covers);
    field("host_time_s", host_time);
    field("warnings", warnings);
  }
};

}  // namespace perwatt
