#include "measure/peak_track.hpp"

#include <algorithm>
#include <utility>

namespace perwatt {
namespace {

constexpr std::size_t max_stretches = 2048;

}  // namespace

void PeakTrack::add(Seconds time, std::span<const EnergyTrack::Point> totals) {
  last_time_ = time;
  last_totals_.resize(totals.size());
  last_powers_.resize(totals.size());
  Watts sum;
  for (std::size_t i = 0; i < totals.size(); ++i) {
    const EnergyTrack::Point before = std::exchange(last_totals_[i], totals[i]);
    const Seconds covered = totals[i].covered - before.covered;
    // A slow sensor's last power stands until its next update.
    if (totals[i].time != before.time) last_powers_[i].reset();
    if (covered > Seconds{}) last_powers_[i] = (totals[i].energy - before.energy) / covered;
    sum += last_powers_[i].value_or(Watts{});
  }
  keep({time, sum, last_powers_});
}

void PeakTrack::keep(Window window) {
  if (windows_++ % windows_per_stretch_ != 0) {
    if (window.sum > highest_.back().sum) highest_.back() = std::move(window);
    return;
  }
  if (highest_.size() == max_stretches) {
    for (std::size_t i = 0; i < max_stretches / 2; ++i)
      highest_[i] = std::ranges::max(highest_[2 * i], highest_[2 * i + 1], {}, &Window::sum);
    highest_.resize(max_stretches / 2);
    windows_per_stretch_ *= 2;
  }
  highest_.push_back(std::move(window));
}

std::vector<PowerPoint> PeakTrack::peaks(const std::vector<SensorResult>& sensors) const {
  std::vector<PowerPoint> points;
  for (const Window& window : highest_) {
    std::optional<Watts> total = Watts{};
    for (std::size_t i = 0; i < sensors.size() && total; ++i) {
      if (!sensors[i].counted) continue;
      total = window.powers[i] ? std::optional{*total + *window.powers[i]} : std::nullopt;
    }
    points.push_back({window.time, total});
  }
  return points;
}

}  // namespace perwatt
