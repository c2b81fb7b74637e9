#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "core/units.hpp"

namespace perwatt::memsim {

/// A cycle of the command clock, counted from 0.
using Cycle = std::int64_t;
using Address = std::uint64_t;

/// No input may name a later cycle, which leaves room to compute with cycles.
constexpr Cycle last_cycle = 100'000'000'000'000;
constexpr Cycle never = Cycle{1} << 50;

/// The timings are in cycles, and named as in datasheets without the t. A name with _l applies
/// within a bank group, and one with _s across groups.
struct Timings {
  int al = 0, cl = 0, cwl = 0;
  int rcd_read = 0, rcd_write = 0, ras = 0, rp = 0, rtp = 0, wr = 0;
  int ccd_s = 0, ccd_l = 0, rrd_s = 0, rrd_l = 0, wtr_s = 0, wtr_l = 0;
  int faw = 0, rtrs = 0, rfc = 0, refi = 0;
  /// How long a burst holds the data bus.
  int burst = 0;

  /// The cycles from a command to the end of its data.
  [[nodiscard]] int read_delay() const { return al + cl + burst; }
  [[nodiscard]] int write_delay() const { return al + cwl + burst; }
};

/// One chip's supply voltage and datasheet currents, in volts and milliamperes.
struct Supply {
  double vdd = 0, idd0 = 0, idd2n = 0, idd3n = 0, idd4r = 0, idd4w = 0, idd5 = 0;
};

enum class Field { channel, rank, group, bank, row, column };

/// A memory system: its chips, how they are wired, and the controller's policy.
struct Device {
  std::string name;
  Seconds clock_period;
  Timings timings;
  Supply supply;

  /// All but `ranks` are powers of two. `columns` counts bursts.
  int channels = 0, ranks = 0, groups = 0, banks_per_group = 0, rows = 0, columns = 0;
  int chip_bits = 0, bus_bits = 0;
  /// The fields of an address, with the most significant first.
  std::array<Field, 6> mapping{};

  bool closes_pages = false;
  /// A row command and a column command may share a cycle, as in HBM.
  bool has_two_command_buses = false;
  int request_queue = 0, bank_queue = 0;
  /// The banks of a rank share the `bank_queue` places of one queue.
  bool has_rank_queues = false;
  /// What was assumed, or looks wrong, in the device's file.
  std::vector<std::string> warnings;

  /// Addresses reach only a power of two of the ranks. The others are just refreshed, as in
  /// DRAMsim3.
  [[nodiscard]] int addressed_ranks() const {
    return static_cast<int>(std::bit_floor<unsigned>(ranks));
  }
  [[nodiscard]] int banks_per_rank() const { return groups * banks_per_group; }
  [[nodiscard]] int banks() const { return ranks * banks_per_rank(); }
  [[nodiscard]] int burst_bytes() const { return bus_bits / 8 * 2 * timings.burst; }
  [[nodiscard]] std::int64_t channel_bytes() const {
    return std::int64_t{addressed_ranks()} * banks_per_rank() * rows * columns * burst_bytes();
  }
  [[nodiscard]] Seconds duration(double cycles) const { return clock_period * cycles; }
  /// The bandwidth of all data pins together, in bytes per second.
  [[nodiscard]] double peak_bandwidth() const {
    return 2.0 * channels * bus_bits / 8 / clock_period.value;
  }
};

}  // namespace perwatt::memsim
