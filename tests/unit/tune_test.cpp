#include <gmock/gmock.h>

#include <cmath>
#include <random>
#include <utility>

#include "measure/clock_switcher.hpp"
#include "measure/metric_scanner.hpp"
#include "tune/cost_posterior.hpp"
#include "tune/paired_fit.hpp"
#include "tune/tuner.hpp"

namespace perwatt {
namespace {

struct Truth {
  double time;
  double energy;
};

Choice number(const char* name, double value) { return {name, std::to_string(value), value}; }

/// Clocks from 3000 MHz down, in steps of 200.
std::vector<Setting> clocks(std::size_t count) {
  std::vector<Setting> settings(count);
  for (std::size_t i = 0; i < count; ++i)
    settings[i] = {number("cpu-clock", 3000 - 200.0 * static_cast<double>(i))};
  return settings;
}

TuningPlan plan_for(std::vector<Setting> settings, const char* objective,
                    std::optional<double> limit) {
  return {.space = Space{std::move(settings)},
          .goal = {objective_named(objective), limit},
          .budget = 5};
}

/// Time and energy each get this much relative noise, and grow by `drift` with each run.
Tuning tune_on(const std::vector<Truth>& truths, const TuningPlan& plan, double noise = 0,
               double drift = 0) {
  std::mt19937 random{static_cast<unsigned>(plan.seed)};
  double level = 1;
  const auto try_plan = [&](const Plan& wanted, double /*expected_ratio*/) {
    const Truth truth = truths[std::ranges::find(plan.space.settings, wanted.setting) -
                               plan.space.settings.begin()];
    level *= 1 + drift;
    const auto blurred = [&](double value) {
      return value * level * (1 + noise * std::normal_distribution{}(random));
    };
    return Trial{wanted.setting, {blurred(truth.time)}, Joules{blurred(truth.energy)}};
  };
  Tuning tuning{.omits = "the rest"};
  tune(plan, {try_plan, [] {}}, tuning);
  return tuning;
}

TEST(Tune, EachObjectiveAndLimitPicksItsOwnSetting) {
  const auto best = [&](const char* objective, std::optional<double> limit) {
    TuningPlan plan = plan_for(clocks(5), objective, limit);
    plan.is_exhaustive = true;
    return tune_on({{1, 100}, {0.9, 200}, {0.98, 90}, {1.04, 82}, {1.5, 60}}, plan).best.setting;
  };
  EXPECT_EQ(best("time", 0.05), clocks(5)[1]);
  EXPECT_EQ(best("ed2p", std::nullopt), clocks(5)[2]);
  EXPECT_EQ(best("edp", std::nullopt), clocks(5)[3]);
  EXPECT_EQ(best("energy", 0.05), clocks(5)[3]);
  EXPECT_EQ(best("energy", std::nullopt), clocks(5)[4]);
}

TEST(Tune, TheVerdictGivesSavingAndCostAndACaveatTheBasePowerThatCancelsIt) {
  const Tuning tuning = tune_on({{1, 100}, {1.04, 82}}, plan_for(clocks(2), "energy", 0.05));
  EXPECT_THAT(tuning.verdict, testing::HasSubstr("it saves 18.0% energy and costs 4.0% more time"));
  EXPECT_THAT(tuning.caveats, testing::ElementsAre(testing::HasSubstr("draws over 450 W")));
}

/// A program's true figures at 11 clocks, if this share of its time follows the clock.
std::vector<Truth> clock_bound(double share) {
  std::vector<Truth> truths;
  for (const Setting& setting : clocks(11)) {
    const double ghz = *setting[0].number / 1000;
    const double time = 1 - share + share * 3 / ghz;
    truths.push_back({time, time * (80 + 5 * std::pow(ghz, 3))});
  }
  return truths;
}

TEST(Tune, AQuietMachineTakesNineRunsAndAFixedNumberOfPairsIsExact) {
  TuningPlan plan = plan_for(clocks(11), "energy", 0.05);
  const Tuning tuning = tune_on(clock_bound(0.17), plan, 0.001);
  EXPECT_EQ(tuning.best.setting, clocks(11)[3]);
  EXPECT_EQ(tuning.runs, 9);
  plan.confirmation_pairs = 7;
  EXPECT_EQ(tune_on(clock_bound(0.17), plan, 0.001).runs, 5 + 14);
}

TEST(Tune, AWinnerThatProvesTooSlowGivesWayToTheNextFaster) {
  for (const std::optional<int> pairs : {std::optional<int>{}, std::optional{4}}) {
    TuningPlan plan = plan_for(clocks(3), "energy", 0.05);
    plan.confirmation_pairs = pairs;
    Tuning tuning;
    const auto try_plan = [&](const Plan& wanted, double /*expected_ratio*/) {
      const Truth truths[] = {{1, 100}, {1.02, 90}, {tuning.runs < 3 ? 1.04 : 1.07, 80}};
      const Truth truth = truths[plan.space.index_of(wanted.setting)];
      return Trial{wanted.setting, {truth.time}, Joules{truth.energy}};
    };
    tune(plan, {try_plan, [] {}}, tuning);
    EXPECT_EQ(tuning.outcome, Outcome::confirmed_gain);
    EXPECT_EQ(tuning.best.setting, clocks(3)[1]);
    EXPECT_FALSE(tuning.confirmation.other_runs.empty());
    const Confirmation& fresh = tuning.confirmation;
    const auto runs =
        fresh.baseline_runs.size() + fresh.winner_runs.size() + fresh.other_runs.size();
    EXPECT_TRUE(!pairs || std::cmp_equal(runs, 2 * *pairs)) << runs;
  }
}

TEST(Tune, OneDelayedRunDoesNotHideTheBestValue) {
  for (const std::size_t budget : {2, 5}) {
    TuningPlan plan = plan_tuning({.goal = {objective_named("time"), 0.05}, .budget = budget},
                                  {{{"x", "a"}}, {{"x", "b"}}}, true);
    Tuning tuning;
    const auto try_plan = [&](const Plan& wanted, double /*expected_ratio*/) {
      const double delay = tuning.runs == 1 ? 1.3 : 1;
      return Trial{wanted.setting, {delay * (wanted.setting[0].text == "b" ? 0.9 : 1)}};
    };
    tune(plan, {try_plan, [] {}}, tuning);
    EXPECT_EQ(tuning.best.setting[0].text, "b") << budget;
  }
}

TEST(Tune, FindsTheEdgeOfASmallStepInTheTime) {
  std::vector<Truth> truths = clock_bound(0);
  for (std::size_t i = 4; i < truths.size(); ++i)
    truths[i] = {1.08 * truths[i].time, 1.08 * truths[i].energy};
  EXPECT_EQ(tune_on(truths, plan_for(clocks(11), "energy", 0.05), 0.001).best.setting,
            clocks(11)[3]);
}

/// One region follows the clock, and the other does not. Switching between them takes `overhead`.
Tuning tune_two_regions(double overhead) {
  TuningPlan plan = plan_for(clocks(11), "energy", 0.1);
  plan.is_per_region = true;
  plan.budget = 8;
  const auto try_plan = [&](const Plan& wanted, double /*expected_ratio*/) {
    Trial trial{wanted.setting, {wanted.phases.empty() ? 0 : overhead}, Joules{}};
    trial.phases = wanted.phases;
    for (const std::string name : {"compute", "memory"}) {
      const auto own = std::ranges::find(wanted.phases, name, &Phase::region);
      const double ghz =
          *(own == wanted.phases.end() ? wanted.setting : own->setting)[0].number / 1000;
      const Seconds time{name == "compute" ? 3 / ghz : 1};
      const Joules energy{time.value * (80 + 5 * std::pow(ghz, 3))};
      trial.regions.push_back({.name = name, .calls = 1, .time = time, .energy = energy});
      trial.time += time;
      *trial.energy += energy;
    }
    return trial;
  };
  Tuning tuning;
  tune(plan, {try_plan, [] {}}, tuning);
  return tuning;
}

TEST(Tune, SettingsByRegionBeatOneSettingAndAreChosenAnewIfTooSlow) {
  for (const double overhead : {0.0, 0.1}) {
    const Tuning tuning = tune_two_regions(overhead);
    ASSERT_EQ(tuning.outcome, Outcome::confirmed_gain);
    ASSERT_FALSE(tuning.best.phases.empty());
    EXPECT_LE(tuning.best.time / tuning.trials[0].time, 1.1);
    EXPECT_LT(tuning.confirmation.phases_to_single->objective.estimate, 0.9);
  }
}

TEST(Tune, StopsEarlyWhenNoRunIsLikelyToGain) {
  std::vector<Truth> truths(11);
  for (int i = 0; i < 11; ++i) truths[i] = {3000 / (3000 - 200.0 * i), 100};
  TuningPlan plan = plan_for(clocks(11), "energy", 0.01);
  plan.budget = 11;
  EXPECT_LE(tune_on(truths, plan).trials.size(), 5);
}

/// How many of 40 seeded tunings of two values confirm a gain, if the second saves this share.
int confirmed_gains(double saving, double noise, double drift) {
  TuningPlan plan = plan_for({{{"x", "a"}}, {{"x", "b"}}}, "time", 0.05);
  int count = 0;
  for (plan.seed = 0; plan.seed < 40; ++plan.seed) {
    const Tuning tuning = tune_on({{1, 1}, {1 - saving, 1}}, plan, noise, drift);
    count += tuning.outcome == Outcome::confirmed_gain ? 1 : 0;
  }
  return count;
}

TEST(TuneManyTimes, NeitherNoiseNorDriftPassesForAGain) {
  EXPECT_LE(confirmed_gains(0, 0.05, 0) + confirmed_gains(0, 0.02, -0.03), 4);
}

TEST(TuneManyTimes, ATrueGainIsFoundUnderNoiseAndDrift) {
  EXPECT_GE(confirmed_gains(0.1, 0.05, 0) + confirmed_gains(0.1, 0.02, 0.03), 70);
}

/// Twenty runs in the order ABBA, of which B takes 0.9 of A's time, with a drift of 3%.
std::vector<ArmRun> drifting_pairs(std::mt19937& random) {
  std::vector<ArmRun> runs;
  for (std::size_t i = 0; i < 20; ++i) {
    const std::size_t arm = (i + 1) / 2 % 2;
    const auto order = static_cast<double>(i);
    runs.push_back({arm, order,
                    (arm == 1 ? 0.9 : 1) * std::pow(1.03, order) *
                        std::lognormal_distribution{0.0, 0.01}(random)});
  }
  return runs;
}

TEST(PairedFit, ItsIntervalHoldsTheTruthNineteenTimesInTwenty) {
  std::mt19937 random{1};
  int misses = 0;
  for (int i = 0; i < 2000; ++i) {
    const Interval ratio = PairedFit{drifting_pairs(random)}.ratio(1, 0).interval();
    misses += ratio.low > 0.9 || ratio.high < 0.9 ? 1 : 0;
  }
  EXPECT_NEAR(misses, 100, 30);
}

TEST(PairedFit, FindsTheDriftAndAnOutlier) {
  std::mt19937 random{1};
  std::vector<ArmRun> runs = drifting_pairs(random);
  runs[9].value *= 1.4;
  const PairedFit fit{runs};
  EXPECT_TRUE(fit.is_outlier(9));
  EXPECT_NEAR(fit.drift(), 0.03, 0.01);
  EXPECT_NEAR(fit.noise(), 0.01, 0.005);
}

TEST(MetricScanner, FindsTheLastRateHoweverTheTextIsCut) {
  const std::string text =
      "rate 1\r\n" + std::string(100'000, '\xff') + "\nrate 2 rate 1.25D+01 GB/s\rrate\n";
  std::mt19937 random{1};
  for (int i = 0; i < 20; ++i) {
    MetricScanner scanner{MetricPattern{"rate ([-+0-9.D]+)"}};
    for (std::size_t at = 0, size = 0; at < text.size(); at += size) {
      size = 1 + random() % 9;
      scanner.add(std::string_view{text}.substr(at, size));
    }
    const Metric metric = std::get<Metric>(scanner.finish().value());
    EXPECT_EQ(metric.rate, 12.5);
    EXPECT_EQ(metric.unit, "GB/s");
  }
}

TEST(Tune, AWinnerThatFailsAFreshRunIsNotRecommended) {
  int runs = 0;
  const auto try_plan = [&](const Plan& plan, double /*expected_ratio*/) {
    Trial trial{plan.setting, {plan.setting[0].text == "flaky" ? 1.0 : 2.0}};
    if (++runs == 5) trial.failure = "exit status 1";
    return trial;
  };
  Tuning tuning;
  tune(plan_for({{{"x", "sound"}}, {{"x", "flaky"}}}, "time", 0.05), {try_plan, [] {}}, tuning);
  EXPECT_EQ(tuning.best.setting[0].text, "sound");
  EXPECT_THAT(tuning.verdict, testing::HasSubstr("failed"));
}

TEST(Tune, WithoutFreshRunsASlowerSettingIsNeverTheFastest) {
  TuningPlan plan = plan_for(clocks(4), "time", std::nullopt);
  plan.confirmation_pairs = 0;
  const Tuning tuning = tune_on({{1, 1}, {1.004, 1}, {1.002, 1}, {1.003, 1}}, plan);
  EXPECT_EQ(tuning.outcome, Outcome::no_gain);
  EXPECT_EQ(tuning.best.setting, plan.space.settings[0]);
}

TEST(Model, ItsIntervalsHoldALawThatItWasNotGiven) {
  const Space space{clocks(11)};
  const auto observe = [&](std::size_t i) {
    const double ghz = *space.settings[i][0].number / 1000;
    const double time = 0.3 + 2 / ghz;
    return Observation{i, false, time, time * (60 + 8 * std::pow(ghz, 2.6))};
  };
  const std::vector seen{observe(0), observe(3), observe(6), observe(10)};
  const auto expected = predictions(space, Model{space, seen[0], true, 1}.forecast(seen));
  for (std::size_t i = 0; i < space.size(); ++i) {
    EXPECT_NEAR(expected[i].energy_j->estimate / *observe(i).energy, 1, 0.04) << i;
    EXPECT_THAT(*observe(i).energy, testing::AllOf(testing::Gt(expected[i].energy_j->low),
                                                   testing::Lt(expected[i].energy_j->high)));
  }
}

TEST(ClockSwitcher, TheFastestAndSafestRequestPrevails) {
  const Setting slow{number("gpu-clock", 1000), number("gpu-voltage-offset", -20)};
  const Setting fast{number("gpu-clock", 2000), number("gpu-voltage-offset", -90)};
  const Setting alone{{.name = "gpu-clock", .as_found = true}, fast[1]};
  EXPECT_EQ(arbitrate({&slow, &fast}), (Setting{fast[0], slow[1]}));
  EXPECT_EQ(arbitrate({&fast, &alone, &slow}), (Setting{alone[0], slow[1]}));
}

}  // namespace
}  // namespace perwatt
