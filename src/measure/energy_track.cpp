#include "measure/energy_track.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace perwatt {
namespace {

constexpr std::size_t max_points = 4096;
/// A package or GPU cannot draw this much if its peak so far is under a tenth of it.
constexpr Watts implausible_for_a_part{2'000};
/// After this many advances a counter is known to run, and so must not stand still.
constexpr int advances_until_steady = 8;
/// Nothing idles at less than this share of its mean power.
constexpr double min_idle_share = 0.02;
/// Allows for a counter that was late to show what it had counted.
constexpr Seconds reporting_slack{0.25};
/// Power readings further apart than this say too little about the time between them.
constexpr Seconds longest_bridge{10};

}  // namespace

EnergyTrack::EnergyTrack(Kind kind, const SensorInfo& sensor)
    : kind_(kind),
      update_period_(sensor.update_period),
      range_(sensor.range),
      is_node_(sensor.part == Part::node) {}

bool EnergyTrack::is_steady() const { return advances_ >= advances_until_steady; }

Seconds EnergyTrack::longest_pause() const {
  return std::max(update_period_ * 10, reporting_slack * 2);
}

void EnergyTrack::add(Seconds time, const Reading& reading, std::span<const Seconds> region_times,
                      bool is_last) {
  if (kind_ == Kind::counter ? !reading.counter : !reading.power) return;
  const double value = kind_ == Kind::counter ? reading.counter->value : reading.power->value;
  const Seconds elapsed = time - total().time;
  // A slow counter that has not changed has not been updated yet. That is no interval at 0 W.
  const bool is_stale = kind_ == Kind::counter && last_value_ == value &&
                        (elapsed < update_period_ * 2.5 || is_steady());
  pending_ = is_stale && !is_last ? std::min(elapsed, longest_pause()) : Seconds{};
  if (is_stale && !is_last) return;

  if (std::exchange(last_epoch_, reading.epoch) != reading.epoch) last_value_.reset();
  const auto energy = energy_since_last(value, elapsed);
  if (!energy && last_value_ && elapsed > Seconds{}) {
    const Watts implied = kind_ == Kind::power ? Watts{std::max(value, *last_value_)}
                                               : Joules{value - *last_value_} / elapsed;
    if (implied > implausible_power) excess_ = {excess_.time + elapsed, implied};
  }
  if (kind_ == Kind::power) note_power(time, Watts{value});
  last_value_ = value;
  if (energy > Joules{} && !is_steady()) ++advances_;
  if (elapsed <= Seconds{0}) return;
  append({.time = time,
          .covered = total().covered + (energy ? elapsed : Seconds{}),
          .energy = total().energy + energy.value_or(Joules{})});
  // Updates come in steps, so the power over a short interval can be far too high.
  const Seconds at_least = std::max(update_period_ * 2, Seconds{0.02});
  if (energy) peak_power_ = std::max(peak_power_, *energy / std::max(elapsed, at_least));
  add_to_regions(region_times, elapsed, energy);
}

void EnergyTrack::note_power(Seconds time, Watts power) {
  if (last_value_ != power.value) plateau_ = {.start = time, .power = power};
  plateau_.end = time;
  if (plateau_.length() > longest_plateau_.length()) longest_plateau_ = plateau_;
}

void EnergyTrack::add_to_regions(std::span<const Seconds> region_times, Seconds elapsed,
                                 std::optional<Joules> energy) {
  region_times_.resize(region_times.size());
  region_energies_.resize(region_times.size());
  for (std::size_t i = 0; i < region_times.size(); ++i) {
    // A marker that races a sample shows up in the next one.
    const Seconds open = std::clamp(region_times[i] - region_times_[i], Seconds{}, elapsed);
    region_times_[i] += open;
    if (energy) region_energies_[i] += *energy * (open / elapsed);
  }
}

std::optional<Joules> EnergyTrack::energy_since_last(double value, Seconds elapsed) const {
  if (!last_value_) return std::nullopt;
  Joules energy{value - *last_value_};
  if (kind_ == Kind::power) {
    if (elapsed > longest_bridge + update_period_ * 2) return std::nullopt;
    if (Watts{std::max(value, *last_value_)} > implausible_power) return std::nullopt;
    energy = Watts{(value + *last_value_) / 2} * elapsed;
  } else if (range_) {
    if (energy < Joules{}) energy += *range_;
    if (elapsed > safe_interval() && elapsed > reporting_slack) return std::nullopt;
  }
  if (is_steady() && elapsed > longest_pause() &&
      energy / elapsed < total().energy / total().covered * min_idle_share)
    return std::nullopt;
  const Watts limit = is_steady() && !is_node_
                          ? std::clamp(peak_power_ * 10, implausible_for_a_part, implausible_power)
                          : implausible_power;
  const Joules most = limit * (elapsed + update_period_ + reporting_slack);
  if (energy < Joules{} || energy > most) return std::nullopt;
  return energy;
}

Seconds EnergyTrack::safe_interval() const {
  if (kind_ == Kind::power || !range_ || peak_power_ <= Watts{}) {
    return {std::numeric_limits<double>::infinity()};
  }
  return {range_->value / peak_power_.value};
}

// The last point is always the present total, and moves on until its interval is full.
void EnergyTrack::append(const Point& point) {
  if (intervals_++ % intervals_per_point_ != 0) {
    points_.back() = point;
    return;
  }
  if (points_.size() > max_points) {
    for (std::size_t i = 0; i <= max_points / 2; ++i) points_[i] = points_[2 * i];
    points_.resize(max_points / 2 + 1);
    intervals_per_point_ *= 2;
  }
  points_.push_back(point);
}

Joules EnergyTrack::region_energy(std::size_t region) const {
  return region < region_energies_.size() ? region_energies_[region] : Joules{};
}

Seconds EnergyTrack::mean_interval() const {
  const double intervals = static_cast<double>(std::max(intervals_, std::size_t{1}));
  return std::max(total().time * (1 / intervals), update_period_);
}

EnergyTrack::Point EnergyTrack::interpolate(Seconds time) const {
  const auto after = std::ranges::upper_bound(points_, time, {}, &Point::time);
  if (after == points_.end()) return total();
  const Point& before = *(after - 1);
  const double share = (time - before.time) / (after->time - before.time);
  return {time, before.covered + (after->covered - before.covered) * share,
          before.energy + (after->energy - before.energy) * share};
}

std::optional<Watts> EnergyTrack::power_between(Seconds from, Seconds to) const {
  const Point first = interpolate(from);
  const Point last = interpolate(to);
  if (last.covered - first.covered < (to - from) * 0.5) return std::nullopt;
  return (last.energy - first.energy) / (last.covered - first.covered);
}

}  // namespace perwatt
