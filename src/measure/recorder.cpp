#include "measure/recorder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "sensors/containment.hpp"
#include "sensors/sensor_set.hpp"

namespace perwatt {
namespace {

constexpr Seconds shortest_interval{0.025};
constexpr Seconds longest_interval{5};
/// The share of one core that sampling may take.
constexpr double cpu_budget = 0.003;
/// A sensor that missed more of the run than this gives no figure.
constexpr double tolerated_gap = 0.01;
constexpr double tolerated_disagreement = 0.1;
/// The first and the last update each straddle an edge, so this many keep the error below 5%.
constexpr double updates_for_precision = 20;

void warn(Measurement& result, std::string warning) {
  if (std::ranges::find(result.warnings, warning) == result.warnings.end()) {
    result.warnings.push_back(std::move(warning));
  }
}

}  // namespace

bool Recorder::Channel::accounts_for_run(const EnergyTrack& candidate) const {
  return candidate.total().energy > Joules{} &&
         candidate.total().covered >= last_read * (1 - tolerated_gap);
}

// In a run shorter than a few updates, neither kind of reading says anything about the run.
const EnergyTrack& Recorder::Channel::track() const {
  const bool is_long = last_read > sensor->info.update_period * 2;
  return !accounts_for_run(counter) && accounts_for_run(power) && is_long ? power : counter;
}

Recorder::Recorder(SensorSet& sensors, RegionChannel* regions, Clock clock)
    : sensors_(sensors), regions_(regions), clock_(clock) {
  for (const auto& sensor : sensors.sensors) {
    channels_.push_back({.sensor = sensor.get(),
                         .counter = {EnergyTrack::Kind::counter, sensor->info},
                         .power = {EnergyTrack::Kind::power, sensor->info}});
  }
  // Backwards here and forwards at the end, so that the slow reads of GPUs lie outside the span
  // of the CPU's sensors.
  for (auto channel = channels_.rbegin(); channel != channels_.rend(); ++channel) {
    const Reading first = channel->sensor->read();
    channel->start = clock_();
    channel->counter.add({}, first, {});
    channel->power.add({}, first, {});
  }
  start_ = clock_();
}

void Recorder::read(Channel& channel, bool is_last) {
  const Reading reading = channel.sensor->read();
  channel.last_read = clock_() - channel.start;
  const auto region_times = regions_ == nullptr ? std::span<const Seconds>{} : regions_->poll();
  channel.counter.add(channel.last_read, reading, region_times, is_last);
  channel.power.add(channel.last_read, reading, region_times, is_last);
}

void Recorder::sample() {
  if (regions_ != nullptr && channels_.empty()) regions_->poll();
  for (Channel& channel : channels_) {
    const Seconds due = channel.last_read + channel.sensor->info.update_period * 0.9;
    if (clock_() - channel.start >= due) read(channel, false);
  }
}

Seconds Recorder::interval(Seconds cost) const {
  Seconds finest = longest_interval;
  Seconds safe = longest_interval;
  for (const Channel& channel : channels_) {
    finest = std::min(finest, channel.sensor->info.update_period);
    safe = std::min(safe, channel.counter.safe_interval() * 0.25);
  }
  const Seconds wanted = std::max({shortest_interval, finest, cost * (1 / cpu_budget)});
  return std::max(std::min(wanted, safe), Seconds{0.001});
}

Measurement Recorder::finish(Seconds end) {
  Measurement result{.time = end - start_};
  if (regions_ != nullptr) regions_->poll();
  for (Channel& channel : channels_) read(channel, true);
  for (const Channel& channel : channels_) result.sensors.push_back(conclude(channel, result));
  add_total(result);
  if (regions_ != nullptr) add_regions(result);
  add_trace(result);
  return result;
}

SensorResult Recorder::conclude(const Channel& channel, Measurement& result) {
  const SensorInfo& info = channel.sensor->info;
  SensorResult sensor{.name = info.name,
                      .source = info.source,
                      .device_id = info.device_id,
                      .shared = info.shared,
                      .note = info.excluded_because};
  const EnergyTrack& track = channel.track();
  const Seconds gap = channel.last_read - track.total().covered;
  if (!channel.accounts_for_run(track)) {
    const bool is_short = channel.last_read < info.update_period * 2;
    sensor.note = is_short ? "the run was shorter than its update period"
                  : gap > channel.last_read * tolerated_gap
                      ? fmt::format("it failed, reset or went unread for {:.0f}% of the run",
                                    100 * (gap / channel.last_read))
                      : "its counter did not advance";
    return sensor;
  }
  sensor.energy = track.total().energy;
  sensor.counted = info.excluded_because.empty();
  if (channel.accounts_for_run(channel.power))
    sensor.integrated_energy = channel.power.total().energy;
  if (!sensor.counted) return sensor;

  if (gap > Seconds{1e-4}) {
    warn(result,
         fmt::format("{} failed, reset or went unread for under 1% of the run. That time is "
                     "missing from its energy.",
                     info.name));
  }
  if (const Seconds enough = info.update_period * updates_for_precision; result.time < enough) {
    warn(result,
         fmt::format("The {} meter updates every {:g} ms, so the energy of a run under {:g} s "
                     "is imprecise. Make the run longer.",
                     info.source, info.update_period.value * 1000, enough.value));
  } else if (sensor.integrated_energy &&
             std::abs(*sensor.integrated_energy / *sensor.energy - 1) > tolerated_disagreement) {
    warn(result, fmt::format("The counter of {} and its power readings disagree by over 10%. The "
                             "total uses the counter.",
                             info.name));
  }
  return sensor;
}

void Recorder::add_total(Measurement& result) const {
  std::vector<SensorInfo> counted;
  std::vector<Unavailable> missing;
  for (std::size_t i = 0; i < channels_.size(); ++i) {
    const SensorResult& sensor = result.sensors[i];
    const SensorInfo& info = channels_[i].sensor->info;
    if (sensor.counted) {
      counted.push_back(info);
      result.energy = result.energy.value_or(Joules{}) + *sensor.energy;
    } else if (info.excluded_because.empty()) {
      missing.push_back({fmt::format("{} gave no figure: {}.", sensor.name, sensor.note),
                         "Try a longer run, or see perwatt doctor."});
    }
  }
  if (!result.energy) {
    result.why_no_energy = missing.empty() ? why_no_meter(sensors_) : missing.front();
    return;
  }
  for (const Absence& absence : sensors_.absences) {
    if (absence.hardware_exists) missing.push_back(absence.why);
  }
  result.complete = missing.empty();
  result.covers = describe_coverage(counted);
  for (const Unavailable& why : missing) warn(result, "The total is incomplete. " + why.text());
}

void Recorder::add_regions(Measurement& result) const {
  result.regions = regions_->regions();
  for (std::size_t r = 0; r < result.regions.size(); ++r) {
    RegionResult& region = result.regions[r];
    const Seconds per_call = region.time * (1 / std::max(static_cast<double>(region.calls), 1.0));
    region.resolved = result.energy.has_value();
    for (std::size_t i = 0; i < channels_.size(); ++i) {
      if (!result.sensors[i].counted) continue;
      const EnergyTrack& track = channels_[i].track();
      region.energy = region.energy.value_or(Joules{}) + track.region_energy(r);
      region.resolved = region.resolved && per_call > track.mean_interval() * 4;
    }
  }
  std::erase_if(result.regions, [](const RegionResult& region) { return region.name.empty(); });
  for (auto& warning : regions_->warnings()) warn(result, std::move(warning));
}

void Recorder::add_trace(Measurement& result) const {
  const EnergyTrack* finest = nullptr;
  for (std::size_t i = 0; i < channels_.size(); ++i) {
    const EnergyTrack& track = channels_[i].track();
    if (!result.sensors[i].counted) continue;
    if (finest == nullptr || track.points().size() > finest->points().size()) finest = &track;
  }
  if (finest == nullptr) return;
  Trace& trace = result.trace;
  trace.sensors.resize(channels_.size());
  const Seconds end = finest->total().time;
  const Seconds stub = finest->mean_interval() * 0.5;
  Seconds from;
  for (const EnergyTrack::Point& point : finest->points()) {
    // The interval up to the end is arbitrarily short, and its power noise, so it joins the last.
    if (point.time <= from || (point.time < end && end - point.time < stub)) continue;
    std::optional<Watts> total = Watts{};
    for (std::size_t i = 0; i < channels_.size(); ++i) {
      const auto power = result.sensors[i].energy
                             ? channels_[i].track().power_between(from, point.time)
                             : std::nullopt;
      trace.sensors[i].push_back(power);
      if (result.sensors[i].counted)
        total = total && power ? std::optional{*total + *power} : std::nullopt;
    }
    trace.times.push_back(point.time);
    trace.total.push_back(total);
    from = point.time;
  }
}

}  // namespace perwatt
