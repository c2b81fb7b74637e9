#include "measure/cross_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "sensors/containment.hpp"

namespace perwatt {
namespace {

using Faults = std::vector<std::optional<SensorFault>>;
/// Indices into the list of sensors.
using SensorIndices = std::vector<std::size_t>;

/// How far a meter may read below its parts. A node also has fans and supplies, so it gets less.
constexpr double node_shortfall = 0.02;
constexpr double module_shortfall = 0.1;
/// The power of a module or a package may rightly stay constant for this long.
constexpr Seconds longest_plateau_of_part{10};
/// Every meter follows a change of this share of its reading.
constexpr double visible_change = 0.1;
/// A meter may lag by this many of its updates.
constexpr double lag_in_updates = 3;
/// A plateau shorter than this share of the run does little harm to the energy.
constexpr double harmless_plateau = 0.1;
/// A meter slower than this averages over so much time outside a short run that its figure is
/// worse than none.
constexpr Seconds slowest_for_short_runs{1};

constexpr const char* have_it_checked =
    "Have the meter checked, or leave it out with --ignore-sensor.";

/// The rails inside a package, or all of them for psys. What psys covers is up to its maker, but it
/// surely has the cores.
SensorIndices cores_within(const SensorInfo& meter, const SensorSet& set, const Faults& faults) {
  SensorIndices places;
  for (std::size_t i = 0; i < faults.size(); ++i) {
    const SensorInfo& other = set.sensors[i].info;
    const bool is_inside = meter.part == Part::platform || other.package == meter.package;
    if (other.part == Part::cores && is_inside && !faults[i]) places.push_back(i);
  }
  return places;
}

bool is_much_faster(const SensorInfo& sensor, const SensorInfo& than) {
  return sensor.update_period * 2 < than.update_period;
}

/// The sensors that would make the total without the one at `place`: its parts, or, if that is
/// allowed, a faster meter of its own kind.
SensorIndices substitutes(std::size_t place, const SensorSet& set, const Faults& faults,
                          bool may_be_peers) {
  const SensorInfo& meter = set.sensors[place].info;
  std::vector<bool> usable;
  for (std::size_t i = 0; i < faults.size(); ++i) {
    const SensorInfo& other = set.sensors[i].info;
    // A sensor of unknown place may lie on another module, or span them all.
    const bool is_elsewhere = meter.part == Part::module && other.package != meter.package;
    const bool is_inside = encloses(meter, other) && other.part != Part::platform && !is_elsewhere;
    const bool is_peer = may_be_peers && other.part == meter.part && is_much_faster(other, meter);
    usable.push_back(!faults[i] && (is_inside || is_peer));
  }
  const auto reasons = exclusions(set.sensors, usable);
  SensorIndices places;
  for (std::size_t i = 0; i < reasons.size(); ++i) {
    if (reasons[i].empty()) places.push_back(i);
  }
  return places;
}

std::optional<SensorFault> below_parts(const SensorInfo& meter, Watts own, Watts parts) {
  if (own >= parts * (1 - (meter.part == Part::node ? node_shortfall : module_shortfall)))
    return std::nullopt;
  return SensorFault{fmt::format("it read {}, less than the {} of its parts", rough_power(own),
                                 rough_power(parts)),
                     have_it_checked};
}

/// Checks the meters of nodes, modules and Grace packages against the sensors inside them.
class CrossCheck {
 public:
  CrossCheck(const std::vector<SensorSummary>& summaries, const SensorSet& set, Seconds span)
      : summaries_(summaries), set_(set), span_(span) {
    for (const SensorSummary& summary : summaries)
      faults_.push_back(summary.energy() ? std::nullopt : std::optional{summary.fault()});
  }

  /// Inner meters come first, so that each is checked only against those that have passed.
  Faults run() {
    for (const Part part : {Part::package, Part::module, Part::platform, Part::node}) {
      for (std::size_t i = 0; i < summaries_.size(); ++i) {
        if (summaries_[i].info.part == part && !faults_[i]) faults_[i] = wrong_reading(i);
      }
    }
    for (std::size_t i = 0; i < summaries_.size(); ++i) {
      if (summaries_[i].info.part == Part::node && !faults_[i]) faults_[i] = too_slow(i);
    }
    return faults_;
  }

 private:
  [[nodiscard]] std::optional<SensorFault> wrong_reading(std::size_t place) const {
    const SensorSummary& meter = summaries_[place];
    const bool is_package = meter.info.part == Part::package;
    const SensorIndices parts = is_package || meter.info.part == Part::platform
                                    ? cores_within(meter.info, set_, faults_)
                                    : substitutes(place, set_, faults_, false);
    // A Grace is read through ACPI, as a node is. Other packages have a counter, or no rails.
    if (is_package && (!meter.has_only_power() || parts.empty())) return std::nullopt;
    Joules of_parts;
    for (const std::size_t part : parts) of_parts += *summaries_[part].energy();
    auto low = below_parts(meter.info, *meter.energy() / span_, of_parts / span_);
    auto stuck = meter.has_only_power() ? stuck_reading(meter, parts) : std::nullopt;
    if (!low) return stuck;
    // A slow meter may only lag, and a longer run would then mend it.
    const auto other = stuck || meter.info.part != Part::node ? stuck : too_slow(place);
    if (!other) return low;
    return SensorFault{low->cause + "; " + other->cause,
                       stuck ? low->remedy : slow_or_broken(*other)};
  }

  [[nodiscard]] static std::string slow_or_broken(const SensorFault& slow) {
    return slow.remedy + " If it reads too little then too, have it checked.";
  }

  /// A shorter run of a series must not let in a meter that the first one found stuck.
  [[nodiscard]] bool was_constant_too_long(const SensorSummary& meter) const {
    Seconds time = meter.track().total().time;
    if (set_.usual_time && std::isfinite(set_.usual_time->value))
      time = std::max(time, *set_.usual_time);
    return meter.has_never_changed() && time >= meter.info.update_period * updates_for_precision &&
           (meter.info.part == Part::node || time >= longest_plateau_of_part);
  }

  /// ACPI's driver repeats the last value when the firmware stops answering.
  [[nodiscard]] std::optional<SensorFault> stuck_reading(const SensorSummary& meter,
                                                         const SensorIndices& parts) const {
    const EnergyTrack::Plateau& plateau = meter.track().longest_plateau();
    const std::string stay = fmt::format("it was stuck at {} for {:.3g} s",
                                         rough_power(plateau.power), plateau.length().value);
    // A coarse meter rightly stays constant under a steady load. The user's own meter is trusted
    // where no other sensor could replace it.
    if (was_constant_too_long(meter) && !(meter.info.is_chosen && parts.empty()))
      return SensorFault{stay, have_it_checked};
    if (plateau.length() < span_ * harmless_plateau) return std::nullopt;
    const auto powers = powers_during(plateau, meter.info.update_period, parts);
    if (powers.empty()) return std::nullopt;
    const auto [least, most] = std::ranges::minmax(powers);
    const Watts margin = plateau.power * visible_change;
    if (most - least <= margin && least <= plateau.power + margin) return std::nullopt;
    return SensorFault{fmt::format("{}, while its parts drew from {} to {}", stay,
                                   rough_power(least), rough_power(most)),
                       have_it_checked};
  }

  /// The mean power of `parts` in each of a few windows, all of which the meter had time to show.
  [[nodiscard]] std::vector<Watts> powers_during(const EnergyTrack::Plateau& plateau,
                                                 Seconds period, const SensorIndices& parts) const {
    constexpr double max_windows = 8;
    const Seconds length = plateau.length() - period * lag_in_updates;
    Seconds shortest = period * lag_in_updates;
    for (const std::size_t part : parts)
      shortest =
          std::max(shortest, summaries_[part].track().mean_interval() * updates_for_precision);
    const int windows = static_cast<int>(std::min(length / shortest, max_windows));
    std::vector<Watts> powers;
    for (int window = 0; window < windows && !parts.empty(); ++window) {
      const Seconds width = length * (1.0 / windows);
      const Seconds start = plateau.start + width * window;
      std::optional sum{Watts{}};
      for (const std::size_t part : parts) {
        const auto power = summaries_[part].track().power_between(start, start + width);
        sum = sum && power ? std::optional{*sum + *power} : std::nullopt;
      }
      if (sum) powers.push_back(*sum);
    }
    return powers;
  }

  /// A meter that is merely imprecise still counts if nothing in its place would do better.
  [[nodiscard]] std::optional<SensorFault> too_slow(std::size_t place) const {
    const Seconds period = summaries_[place].info.update_period;
    const Seconds enough = period * updates_for_precision;
    if (set_.usual_time.value_or(span_) >= enough) return std::nullopt;
    const SensorIndices others = substitutes(place, set_, faults_, true);
    const auto is_faster = [&](std::size_t i) {
      return is_much_faster(summaries_[i].info, summaries_[place].info);
    };
    if (period <= slowest_for_short_runs &&
        (others.empty() || !std::ranges::all_of(others, is_faster)))
      return std::nullopt;
    return SensorFault{
        fmt::format("it updates every {:g} s, too slowly for this run", period.value),
        fmt::format("It needs a run of {:g} s.", enough.value)};
  }

  const std::vector<SensorSummary>& summaries_;
  const SensorSet& set_;
  Seconds span_;
  Faults faults_;
};

/// Each sensor's power over the next moment.
std::vector<std::optional<Watts>> present_powers(const SensorSet& set) {
  std::vector<std::pair<Seconds, Reading>> before;
  before.reserve(set.sensors.size());
  for (const Sensor& sensor : set.sensors) before.emplace_back(now(), sensor.read());
  std::this_thread::sleep_for(std::chrono::milliseconds{500});
  std::vector<std::optional<Watts>> powers;
  for (std::size_t i = 0; i < before.size(); ++i) {
    const auto& [start, first] = before[i];
    const Reading last = set.sensors[i].read();
    const bool has_counted = first.counter && last.counter > first.counter;
    powers.push_back(has_counted && !last.power
                         ? std::optional{(*last.counter - *first.counter) / (now() - start)}
                         : last.power);
  }
  return powers;
}

}  // namespace

Faults cross_check(const std::vector<SensorSummary>& summaries, const SensorSet& set,
                   Seconds span) {
  return CrossCheck{summaries, set, span}.run();
}

void drop_slow_meters(SensorSet& set) {
  std::erase_if(set.sensors, [&](const Sensor& sensor) {
    const SensorInfo& info = sensor.info;
    if (info.part != Part::node || info.update_period <= slowest_for_short_runs) return false;
    const SensorFault fault{
        fmt::format("it updates every {:g} s, too slowly to follow changes within a run",
                    info.update_period.value),
        "It serves for whole runs."};
    set.absences.push_back(Absence::of(info, fault.of(info.name)));
    return true;
  });
}

// Half a second holds few updates, and a meter lags a load that has just begun. So a meter is
// dropped only if it reads under half of its parts.
void drop_faulty_meters(SensorSet& set) {
  const auto is_enclosing = [](const Sensor& sensor) {
    return sensor.info.part == Part::node || sensor.info.part == Part::module;
  };
  if (std::ranges::none_of(set.sensors, is_enclosing)) return;
  const auto powers = present_powers(set);
  Faults faults(powers.size());
  for (std::size_t i = 0; i < powers.size(); ++i) {
    if (powers[i] > implausible_power) faults[i] = impossible_reading(*powers[i]);
  }
  for (std::size_t i = 0; i < powers.size(); ++i) {
    if (!is_enclosing(set.sensors[i]) || !powers[i] || faults[i]) continue;
    Watts of_parts;
    for (const std::size_t part : substitutes(i, set, faults, false))
      of_parts += powers[part].value_or(Watts{});
    if (*powers[i] < of_parts * 0.5)
      faults[i] = below_parts(set.sensors[i].info, *powers[i], of_parts);
  }
  for (std::size_t i = powers.size(); i-- > 0;) {
    if (!faults[i]) continue;
    const SensorInfo& info = set.sensors[i].info;
    set.absences.push_back(Absence::of(info, faults[i]->of(info.name)));
    set.sensors.erase(set.sensors.begin() + static_cast<std::ptrdiff_t>(i));
  }
}

}  // namespace perwatt
