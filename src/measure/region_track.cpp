#include "measure/region_track.hpp"

#include <algorithm>
#include <cmath>

namespace perwatt {
namespace {

constexpr std::size_t max_totals = 1024;

}  // namespace

// The last entry is always the present, and moves on until its interval is full.
void RegionTrack::add(Seconds time, std::span<const Seconds> open_times) {
  if (samples_++ % samples_per_entry_ == 0) {
    if (totals_.size() > max_totals) {
      for (std::size_t i = 1; i <= max_totals / 2; ++i) totals_[i] = std::move(totals_[2 * i]);
      totals_.resize(max_totals / 2 + 1);
      samples_per_entry_ *= 2;
    }
    totals_.emplace_back();
  }
  totals_.back().time = time;
  totals_.back().open_times.assign(open_times.begin(), open_times.end());
}

std::vector<RegionSpan> RegionTrack::spans_of(std::size_t region) const {
  const auto open_time = [&](const Totals& totals) {
    return region < totals.open_times.size() ? totals.open_times[region] : Seconds{};
  };
  std::vector<RegionSpan> spans;
  for (std::size_t i = 1; i < totals_.size(); ++i) {
    const Totals &from = totals_[i - 1], &to = totals_[i];
    if (to.time <= from.time) continue;
    const double exact = (open_time(to) - open_time(from)) / (to.time - from.time);
    const double share = std::min(std::round(10 * exact) / 10, 1.0);
    if (!spans.empty() && spans.back().end == from.time && spans.back().share == share) {
      spans.back().end = to.time;
    } else if (share > 0) {
      spans.push_back({from.time, to.time, share});
    }
  }
  return spans;
}

}  // namespace perwatt
