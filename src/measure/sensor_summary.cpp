#include "measure/sensor_summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace perwatt {
namespace {

/// A sensor that missed more of the run than this gives no figure.
constexpr double tolerated_gap = 0.01;
constexpr double tolerated_disagreement = 0.1;

}  // namespace

SensorFault impossible_reading(Watts power) {
  return {fmt::format("it read {}, which no node draws", rough_power(power)),
          "Have the meter and its unit checked."};
}

SensorSummary::SensorSummary(const SensorInfo& sensor, const SensorLog& log, Seconds span)
    : info(sensor), log_(log), span_(span) {}

bool SensorSummary::is_short() const { return log_.last_read < info.update_period * 2; }

// While a run goes on, a slow counter's last update is still to come.
bool SensorSummary::is_whole(const EnergyTrack& candidate) const {
  return candidate.total().energy > Joules{} &&
         candidate.total().covered + candidate.pending() >= log_.last_read * (1 - tolerated_gap);
}

// In a run shorter than a few updates, the power readings say nothing about it.
const EnergyTrack& SensorSummary::track() const {
  return !is_whole(log_.counter) && is_whole(log_.power) && !is_short() ? log_.power : log_.counter;
}

// The readings span a little more than the run.
std::optional<Joules> SensorSummary::integrated_energy() const {
  if (!is_whole(log_.power)) return std::nullopt;
  return log_.power.total().energy * std::min(span_ / log_.power.total().covered, 1.0);
}

std::optional<Joules> SensorSummary::energy() const {
  if (!is_whole(track())) return std::nullopt;
  return has_only_power() ? integrated_energy() : track().total().energy;
}

bool SensorSummary::has_never_changed() const {
  return has_only_power() && track().longest_plateau().length() >= track().total().time;
}

SensorFault SensorSummary::fault() const {
  const Seconds gap =
      log_.last_read - std::max(log_.counter.total().covered, log_.power.total().covered);
  for (const EnergyTrack* readings : {&log_.counter, &log_.power}) {
    if (readings->excess().time <= Seconds{} || readings->excess().time < gap * 0.5) continue;
    return impossible_reading(readings->excess().latest);
  }
  if (is_short()) {
    return {
        fmt::format("the run was shorter than two of its updates, which come every {:g} s",
                    info.update_period.value),
        fmt::format("It needs a run of {:g} s.", info.update_period.value * updates_for_precision)};
  }
  if (gap <= log_.last_read * tolerated_gap)
    return {"its reading did not advance", "See what perwatt doctor says of it."};
  return {fmt::format("it failed, reset, stalled or went unread for {:.0f}% of the run",
                      100 * (gap / log_.last_read)),
          "See what perwatt doctor says of it."};
}

SensorResult SensorSummary::result() const {
  return {.name = info.name,
          .source = info.source,
          .device_id = info.device_id,
          .energy = energy(),
          .integrated_energy = energy() ? integrated_energy() : std::nullopt,
          .shared = info.shared};
}

std::vector<std::string> SensorSummary::warnings() const {
  std::vector<std::string> warnings;
  if (track().total().time - track().total().covered > Seconds{1e-4}) {
    warnings.push_back(
        fmt::format("{} failed, reset, stalled or went unread for under 1% of the run. That time "
                    "is missing from its energy.",
                    info.name));
  }
  const auto integrated = integrated_energy();
  if (const Seconds enough = info.update_period * updates_for_precision; span_ < enough) {
    warnings.push_back(
        fmt::format("The {} meter updates every {:g} ms, so the energy of a run under {:g} s is "
                    "imprecise. Make the run longer.",
                    info.source, info.update_period.value * 1000, enough.value));
  } else if (info.is_chosen && has_never_changed()) {
    warnings.push_back(
        fmt::format("{} read {} throughout the run, and no other sensor could check it. If the "
                    "load varied, the meter is stuck.",
                    info.name, rough_power(track().longest_plateau().power)));
  } else if (integrated && std::abs(*integrated / *energy() - 1) > tolerated_disagreement) {
    warnings.push_back(
        fmt::format("The counter of {} and its power readings disagree by over 10%. The total uses "
                    "the counter.",
                    info.name));
  }
  return warnings;
}

std::string rough_power(Watts power) {
  if (power >= Watts{1e6}) return fmt::format("{:.2f} MW", power.value / 1e6);
  if (power >= Watts{1e4}) return fmt::format("{:.1f} kW", power.value / 1e3);
  return fmt::format("{:.{}f} W", power.value, power < Watts{10} ? 1 : 0);
}

}  // namespace perwatt
