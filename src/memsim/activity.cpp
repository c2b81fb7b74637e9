#include "memsim/activity.hpp"

namespace perwatt::memsim {

DramActivity& operator+=(DramActivity& sum, const DramActivity& other) {
  using A = DramActivity;
  for (const auto count : {&A::reads, &A::writes, &A::read_commands, &A::write_commands,
                           &A::row_hits, &A::activates, &A::precharges, &A::refreshes})
    sum.*count += other.*count;
  for (const auto cycles : {&A::read_latency, &A::open_rank_cycles, &A::closed_rank_cycles})
    sum.*cycles += other.*cycles;
  return sum;
}

DramEnergy energy_of(const DramActivity& activity, const Device& device) {
  const Supply& s = device.supply;
  const Timings& t = device.timings;
  const int chips = device.bus_bits / device.chip_bits;
  const Joules milliampere_cycle = Watts{s.vdd * 1e-3 * chips} * device.clock_period;
  const auto cost = [&](std::int64_t commands, double milliampere_cycles) {
    return milliampere_cycle * (static_cast<double>(commands) * milliampere_cycles);
  };
  return {
      .activate = cost(activity.activates, (s.idd0 - s.idd3n) * t.ras + (s.idd0 - s.idd2n) * t.rp),
      .read = cost(activity.read_commands, (s.idd4r - s.idd3n) * t.burst),
      .write = cost(activity.write_commands, (s.idd4w - s.idd3n) * t.burst),
      .refresh = cost(activity.refreshes, (s.idd5 - s.idd3n) * t.rfc),
      .background = milliampere_cycle *
                    (s.idd3n * activity.open_rank_cycles + s.idd2n * activity.closed_rank_cycles)};
}

}  // namespace perwatt::memsim
