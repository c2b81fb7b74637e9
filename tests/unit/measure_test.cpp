#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <cmath>
#include <future>

#include "harness/workload.hpp"
#include "measure/meter.hpp"

namespace perwatt {
namespace {

using testing::Contains;
using testing::HasSubstr;

Seconds fake_time;
Seconds fake_suspension;
const Clocks fake_clocks{[] { return fake_time; }, [] { return fake_suspension; }};

/// A package whose readings a function of time dictates.
class Scripted : public testing::Test {
 protected:
  using Script = std::function<Reading(double)>;

  void add_sensor(Script script, std::optional<Joules> range = {}, Seconds period = {0.001}) {
    sensors_.sensors.push_back(
        {{.name = "package-0", .part = Part::package, .update_period = period, .range = range},
         [script = std::move(script)] { return script(fake_time.value); }});
  }

  /// The sampler sleeps through `stall`.
  Measurement record(double seconds, Seconds cost = {}, std::pair<double, double> stall = {}) {
    fake_time = {};
    Recorder recorder{sensors_, nullptr, fake_clocks};
    while ((fake_time += recorder.interval(cost)).value < seconds) {
      if (fake_time.value < stall.first || fake_time.value > stall.second) recorder.sample();
    }
    fake_time = {seconds};
    return recorder.finish(fake_time);
  }

  SensorSet sensors_;
};

Reading counter(double joules) { return {.counter = Joules{joules}}; }

RC_GTEST_FIXTURE_PROP(Scripted, EveryWrapIsCountedHoweverCostlyTheSamples, ()) {
  const double watts = *rc::gen::inRange(1, 900);
  const double range = watts * *rc::gen::inRange(5, 400) / 100;
  const double offset = *rc::gen::inRange(0, 1000);
  add_sensor([=](double t) { return counter(std::fmod(offset + watts * t, range)); },
             Joules{range});
  fake_time = {};
  Recorder recorder{sensors_, nullptr, fake_clocks};
  for (Seconds cost; fake_time.value < 10; cost = Seconds{0.01}) {
    fake_time += recorder.interval(cost);
    recorder.sample();
  }
  RC_ASSERT(std::abs(recorder.finish(fake_time).energy->value - watts * fake_time.value) < 1e-6);
}

TEST_F(Scripted, AWeekKeepsItsEnergyInABoundedTrace) {
  constexpr double week = 7 * 86'400;
  add_sensor([](double t) { return counter(std::fmod(350 * t, 65532.6)); }, Joules{65532.6});
  const Measurement result = record(week, Seconds{0.01});
  EXPECT_NEAR(result.energy->value, 350 * week, 1e-3);
  EXPECT_THAT(result.trace.times.size(), testing::AllOf(testing::Gt(2000), testing::Lt(4100)));
  for (const auto& power : result.trace.total) ASSERT_NEAR(power->value, 350, 1e-6);
}

TEST_F(Scripted, FailedReadsAreBridged) {
  add_sensor([](double t) { return t > 1 && t < 3 ? Reading{} : counter(100 * t); });
  const Measurement result = record(4);
  EXPECT_NEAR(result.energy->value, 400, 1e-9);
  EXPECT_THAT(result.warnings, testing::IsEmpty());
}

TEST_F(Scripted, AResetOrJumpIsAGapAndNotEnergy) {
  add_sensor(
      [](double t) {
        return counter(100 * t + (t < 3 ? 50'000 : t < 6 ? 0 : 90'000));
      },
      Joules{262'143});
  const Measurement result = record(10);
  EXPECT_NEAR(result.energy->value, 1000, 6);
  EXPECT_THAT(result.warnings, Contains(HasSubstr("reset")));
}

TEST_F(Scripted, AStallBeyondAWrapGivesNoFigure) {
  add_sensor([](double t) { return counter(std::fmod(100 * t, 1000)); }, Joules{1000});
  EXPECT_TRUE(record(60, {}, {20, 25}).energy);
  const Measurement result = record(60, {}, {20, 45});
  EXPECT_FALSE(result.energy);
  EXPECT_THAT(result.why_no_energy.reason, HasSubstr("went unread"));
}

TEST_F(Scripted, ASlowCounterShowsNoFalseDipsAndWarnsOfAShortRun) {
  add_sensor([](double t) { return counter(30 * std::floor(t / 0.13 + 0.5)); }, {}, Seconds{0.1});
  for (const auto& power : record(10).trace.total) ASSERT_GT(power->value, 100);
  EXPECT_THAT(record(1).warnings, Contains(HasSubstr("imprecise")));
  EXPECT_THAT(record(0.01).why_no_energy.reason, HasSubstr("shorter"));
}

TEST_F(Scripted, AFrozenCounterGivesWayToPowerReadings) {
  add_sensor([](double t) { return Reading{Joules{5}, Watts{10 * t}}; });
  EXPECT_NEAR(record(10).energy->value, 500, 1e-9);
}

TEST_F(Scripted, CostlySamplesAreTakenLessOften) {
  add_sensor([](double t) { return counter(t); });
  const Recorder recorder{sensors_, nullptr};
  for (const double cost : {1e-5, 1e-3, 1e-2})
    EXPECT_LT(cost / recorder.interval({cost}).value, 0.005);
}

TEST_F(Scripted, ACounterOfANewEpochIsNotSubtracted) {
  add_sensor([](double t) {
    return Reading{.counter = Joules{100 * t + (t < 5 ? 0 : 300)}, .epoch = t < 5 ? 1 : 2};
  });
  EXPECT_NEAR(record(10).energy->value, 1000, 3);
}

TEST_F(Scripted, AJumpOrAFreezeOfARunningCounterIsAGap) {
  add_sensor([](double t) { return counter(100 * std::min(t, 20.0) + (t < 5 ? 0 : 1000)); });
  EXPECT_NEAR(record(10).energy->value, 1000, 3);
  EXPECT_FALSE(record(30).energy);
}

TEST_F(Scripted, ASuspensionIsAGap) {
  add_sensor([](double t) {
    fake_suspension = {t < 5.01 ? 0.0 : 600.0};
    return counter(100 * t + (t < 5.04 ? 0 : 900));
  });
  const Measurement result = record(10);
  EXPECT_NEAR(result.energy->value, 1000, 3);
  EXPECT_THAT(result.warnings, Contains(HasSubstr("suspended")));
}

TEST_F(Scripted, AWeekOfGaugesAndThrottlingStaysBounded) {
  sensors_.gauges.push_back(
      {"clock_mhz", [] { return fake_time.value < 302'400 ? 1000.0 : 2000.0; }});
  sensors_.throttles.push_back({"cpu", [flip = false]() mutable {
                                  return std::vector<std::string>((flip = !flip) ? 1 : 0, "heat");
                                }});
  const Measurement result = record(604'800, Seconds{0.01});
  EXPECT_NEAR(result.gauges.at(0).mean, 1500, 1);
  EXPECT_EQ(result.gauges[0].series.front(), 1000);
  EXPECT_EQ(result.gauges[0].series.back(), 2000);
  EXPECT_LE(result.throttling.size(), 1000);
}

TEST_F(Scripted, AHungDriverCostsTheEnergyAndNotTheRun) {
  std::promise<void> release;
  add_sensor([hang = release.get_future().share(), reads = 0](double) mutable {
    if (++reads > 1) hang.wait();
    return Reading{};
  });
  const Measurement result = Meter{sensors_, nullptr, Seconds{0.2}}.stop();
  EXPECT_THAT(result.why_no_energy.reason, HasSubstr("stopped answering"));
  release.set_value();
  std::this_thread::sleep_for(std::chrono::milliseconds{100});
}

/// A meter of the node, or of a module, around a package. Both follow functions of time, in watts.
class Enclosed : public Scripted {
 protected:
  using Curve = std::function<double(double)>;

  void add_package(const Curve& watts) {
    add_sensor([watts, joules = 0.0, last = 0.0](double t) mutable {
      const double elapsed = t - std::exchange(last, t);
      return counter(joules += watts(t) * elapsed);
    });
  }

  void add_meter(const Curve& watts, double period, Part part = Part::node) {
    sensors_.sensors.push_back(
        {{.name = "meter", .source = "board", .part = part, .update_period = {period}}, [=] {
           return Reading{.power = Watts{watts(std::floor(fake_time.value / period) * period)}};
         }});
  }

  static Curve steady(double watts) {
    return [watts](double t) { return watts + std::sin(t); };
  }

  static double step(double t) { return t < 50 ? 100 : 300; }
};

RC_GTEST_FIXTURE_PROP(Enclosed, AWorkingMeterThatLagsAndRoundsIsCounted, ()) {
  const double period = *rc::gen::element(0.25, 1.0, 2.0, 5.0);
  const double phase = *rc::gen::inRange(3, 40) * period;
  const double idle = *rc::gen::inRange(20, 200);
  const double busy = idle + *rc::gen::inRange(30, 600);
  const double quantum = *rc::gen::element(1, 7, 14);
  const auto load = [=](double t) { return std::fmod(t, 2 * phase) < phase ? busy : idle; };
  add_package(load);
  add_meter([=](double t) { return std::round((load(t - period) * 1.1 + 80) / quantum) * quantum; },
            period);
  const double seconds = std::max(2 * phase, 25 * period);
  RC_ASSERT(record(seconds, Seconds{period / 4000}).covers == "the whole node");
}

TEST_F(Enclosed, AMeterThatSticksWhileItsPartsMoveIsLeftOut) {
  add_package(step);
  add_meter([](double t) { return 500 + std::min(t, 30.0); }, 1);
  const Measurement result = record(100);
  EXPECT_NEAR(result.energy->value, 20'000, 10);
  EXPECT_THAT(result.sensors[1].note, HasSubstr("stuck at 530 W"));
  EXPECT_THAT(result.warnings, Contains(HasSubstr("from 100 W to 300 W")));
}

TEST_F(Enclosed, AMeterOfFiveMinutesNeedsTwentyOfThem) {
  add_package(steady(300));
  add_meter(steady(500), 300);
  EXPECT_THAT(record(900, Seconds{0.01}).sensors[1].note, HasSubstr("too slowly"));
  sensors_.sensors.erase(sensors_.sensors.begin());
  EXPECT_THAT(record(900).why_no_energy.remedy, HasSubstr("6000 s"));
  EXPECT_EQ(record(6100).covers, "the whole node");
}

TEST_F(Enclosed, AMeterThatNeverChangesIsNoFigureEvenAlone) {
  add_meter([](double) { return 182; }, 1);
  EXPECT_THAT(record(30).why_no_energy.reason, HasSubstr("stuck at 182 W"));
}

TEST_F(Enclosed, TheUsersOwnMeterMayRestUnlessItsPartsCanStandIn) {
  add_meter([](double) { return 400; }, 1);
  sensors_.sensors[0].info.is_chosen = true;
  const Measurement alone = record(30);
  EXPECT_NEAR(alone.energy.value().value, 12'000, 1);
  EXPECT_THAT(alone.warnings, Contains(HasSubstr("400 W throughout")));
  add_package(steady(300));
  EXPECT_EQ(record(30).covers, "1 CPU package");
}

TEST_F(Enclosed, AStuckMeterStaysOutOfAShorterRunOfTheSeries) {
  add_package(steady(300));
  add_meter([](double) { return 900; }, 1);
  sensors_.usual_time = Seconds{25};
  EXPECT_EQ(record(15).covers, "1 CPU package");
}

TEST_F(Enclosed, AMeterThatIsLongBelowItsSteadyPartsIsLeftOut) {
  add_package(steady(300));
  add_meter([](double t) { return t < 30 ? 200 : 450 + std::sin(t); }, 1);
  EXPECT_THAT(record(60).sensors[1].note, HasSubstr("stuck at 200 W"));
}

TEST_F(Enclosed, APackageThatIsStuckWithItsRailsIsNoFigure) {
  add_meter([](double) { return 150; }, 0.05, Part::package);
  EXPECT_EQ(record(12).covers, "1 CPU package");
  add_meter([](double) { return 100; }, 0.05, Part::cores);
  EXPECT_EQ(record(5).covers, "1 CPU package");
  EXPECT_THAT(record(12).why_no_energy.reason, HasSubstr("stuck at 150 W"));
}

TEST_F(Enclosed, AModuleBelowItsCpuLeavesTheTotalIncomplete) {
  add_package(steady(300));
  add_meter(steady(100), 0.05, Part::module);
  const Measurement result = record(10);
  EXPECT_NEAR(result.energy->value, 3000, 5);
  EXPECT_FALSE(result.complete);
  EXPECT_THAT(result.warnings, Contains(HasSubstr("less than the 300 W")));
}

TEST_F(Enclosed, AnImpossiblePowerIsNamedHoweverOftenItIsRead) {
  add_meter(steady(65'535), 0.05);
  EXPECT_THAT(record(10).why_no_energy.reason, HasSubstr("65.5 kW, which no node draws"));
  sensors_ = {};
  add_sensor([](double t) { return counter(3e6 * t); });
  EXPECT_THAT(record(10).why_no_energy.reason, HasSubstr("3.00 MW, which no node draws"));
}

TEST_F(Scripted, TheHarnessGivesNoScoreIfAnyRepeatIsWrong) {
  std::vector<double> errors{0.5, std::nan(""), 0.5};
  const auto next_error = [&, at = 0]() mutable { return errors[at++]; };
  const Workload workload{.runs = 3,
                          .prepare = [] {},
                          .execute = [] { return 1; },
                          .error = next_error,
                          .error_limit = 1};
  const WorkloadResult result = run_workload(workload, Cluster{Host{{}, true}}, [](const auto&) {});
  EXPECT_FALSE(result.verified);
  EXPECT_FALSE(result.per_second(1e9));
  EXPECT_EQ(result.times.size(), 2);
}

}  // namespace
}  // namespace perwatt
