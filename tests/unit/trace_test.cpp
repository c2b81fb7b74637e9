#include <gmock/gmock.h>

#include <cmath>

#include "measure/recorder.hpp"
#include "results/thinning.hpp"

namespace perwatt {
namespace {

using testing::Contains;
using testing::ElementsAre;

constexpr double seconds_in_a_week = 7 * 86'400;

TEST(Thinning, KeepsTheEndsEveryExtremeAndAGap) {
  std::vector<std::optional<double>> values(100'000, 5.0);
  values[777] = 9;
  values[778] = 1;
  values[50'001].reset();
  const auto kept = extremes_of(values, 200);
  EXPECT_LE(kept.size(), 204);
  EXPECT_TRUE(std::ranges::is_sorted(kept));
  for (const std::size_t place : {0, 777, 778, 50'001, 99'999}) EXPECT_THAT(kept, Contains(place));
}

TEST(Thinning, LeavesAShortSeriesWhole) {
  const std::vector<std::optional<double>> values{1, 2, std::nullopt, 4};
  EXPECT_THAT(extremes_of(values, 4), ElementsAre(0, 1, 2, 3));
  EXPECT_TRUE(extremes_of({}, 4).empty());
}

TEST(RegionTrack, AWeekKeepsItsPhasesInFewSpans) {
  RegionTrack track;
  for (int second = 10; second <= seconds_in_a_week; second += 10) {
    const double time = second, third_day = std::clamp(time - 2 * 86'400, 0.0, 86'400.0);
    track.add({time}, std::vector<Seconds>{{third_day}, {0.3 * time}});
  }
  const auto once = track.spans_of(0), often = track.spans_of(1);
  ASSERT_THAT(once.size(), testing::AllOf(testing::Ge(1), testing::Le(3)));
  EXPECT_NEAR(once.front().start.value, 2 * 86'400, seconds_in_a_week / 512);
  EXPECT_NEAR(once.back().end.value, 3 * 86'400, seconds_in_a_week / 512);
  ASSERT_EQ(often.size(), 1);
  EXPECT_EQ(often[0].share, 0.3);
  EXPECT_EQ(often[0].end.value, seconds_in_a_week);
  EXPECT_TRUE(track.spans_of(2).empty());
}

Seconds week_clock;

TEST(PeakTrack, AWeekKeepsTenSecondsOfHighPowerThatItsMeansHide) {
  constexpr double burst_start = 400'000;
  const auto read = [] {
    const double t = week_clock.value;
    return Reading{.counter = Joules{300 * t + 500 * std::clamp(t - burst_start, 0.0, 10.0)}};
  };
  SensorSet set;
  set.sensors.push_back(
      {{.name = "package-0", .part = Part::package, .update_period = {0.001}}, read});
  Recorder recorder{set, nullptr, {[] { return week_clock; }, [] { return Seconds{}; }}};
  while ((week_clock += Seconds{4}).value < seconds_in_a_week) recorder.sample();
  const Trace trace = recorder.finish(week_clock).trace;
  const PowerPoint highest = std::ranges::max(trace.peaks, {}, &PowerPoint::power);
  EXPECT_LT(std::ranges::max(trace.total)->value, 350);
  EXPECT_NEAR(highest.power->value, 800, 1e-6);
  EXPECT_NEAR(highest.time.value, burst_start + 5, 5);
  EXPECT_LE(trace.peaks.size(), 2048);
}

}  // namespace
}  // namespace perwatt
