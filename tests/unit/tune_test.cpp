#include <gmock/gmock.h>

#include <random>

#include "tune/tuner.hpp"

namespace perwatt {
namespace {

struct Truth {
  double time;
  double energy;
};

/// Tunes over settings "0", "1", ... whose runs have this much relative noise.
Tuning tune_on(const std::vector<Truth>& truths, TuningPlan plan, double noise,
               std::mt19937& random) {
  for (std::size_t i = 0; i < truths.size(); ++i)
    plan.settings.push_back({{"x", std::to_string(i)}});
  const auto try_setting = [&](const Setting& setting) {
    const Truth truth = truths[std::stoul(setting[0].text)];
    const double factor = 1 + noise * std::normal_distribution{}(random);
    return Trial{setting, {truth.time * factor}, Joules{truth.energy * factor}};
  };
  Tuning tuning;
  tune(plan, {try_setting, [] {}}, tuning);
  return tuning;
}

TEST(Tune, EachObjectiveAndLimitPicksItsOwnSetting) {
  const std::vector<Truth> truths{{1, 100}, {0.9, 200}, {0.98, 90}, {1.04, 82}, {1.5, 60}};
  std::mt19937 random;
  const auto best = [&](const char* objective, std::optional<double> limit) {
    return tune_on(truths, {{}, objective_named(objective), limit, 2}, 0, random).best;
  };
  EXPECT_EQ(best("time", 0.05), 1);
  EXPECT_EQ(best("ed2p", std::nullopt), 2);
  EXPECT_EQ(best("edp", std::nullopt), 3);
  EXPECT_EQ(best("energy", 0.05), 3);
  EXPECT_EQ(best("energy", std::nullopt), 4);
}

TEST(Tune, TheVerdictGivesSettingSavingAndCost) {
  std::mt19937 random;
  EXPECT_THAT(
      tune_on({{1, 100}, {1.04, 82}}, {{}, objective_named("energy"), 0.05, 3}, 0, random).verdict,
      testing::StartsWith("Use x=1: it saves 18.0% energy and costs 4.0% more time"));
}

TEST(Tune, NoiseRarelyPassesForAGainAndATrueGainIsConfirmed) {
  std::mt19937 random{1};
  const auto confirmed = [&](double energy) {
    int count = 0;
    for (int attempt = 0; attempt < 200; ++attempt) {
      const Tuning tuning = tune_on({{1, 100}, {1, 100}, {1, energy}, {1, 100}, {1, 100}},
                                    {{}, objective_named("energy"), std::nullopt, 3}, 0.02, random);
      count += tuning.outcome == Outcome::confirmed_gain ? 1 : 0;
    }
    return count;
  };
  EXPECT_LE(confirmed(100), 12);
  EXPECT_GE(confirmed(92), 170);
}

TEST(Tune, AWinnerThatFailsAFreshRunIsNotRecommended) {
  int runs = 0;
  const auto try_setting = [&](const Setting& setting) {
    Trial trial{setting, {setting[0].text == "flaky" ? 1.0 : 2.0}};
    if (++runs == 5) trial.failure = "exit status 1";
    return trial;
  };
  Tuning tuning;
  tune({{{{"x", "sound"}}, {{"x", "flaky"}}}, objective_named("time"), 0.05, 3},
       {try_setting, [] {}}, tuning);
  EXPECT_EQ(tuning.best, 0);
  EXPECT_THAT(tuning.verdict, testing::HasSubstr("failed"));
}

}  // namespace
}  // namespace perwatt
