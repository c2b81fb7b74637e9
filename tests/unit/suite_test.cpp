#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "commands/suite/default_search.hpp"
#include "commands/suite/result.hpp"
#include "commands/suite/steadiness.hpp"

namespace perwatt {
namespace {

SuiteScore score_at(double gflops, double watts, const char* workload = "linpack") {
  return {.workload = workload,
          .device = {"cpu"},
          .time = Seconds{1 / gflops},
          .energy = Joules{watts / gflops},
          .gflops = gflops};
}

/// `run(GHz)` gives the scores of one node's workloads.
template <class Run>
DefaultSearch search_clocks(std::optional<double> limit, Run run, bool descends = false,
                            std::optional<Watts> base_power = {}) {
  SearchPlan plan{.descends = descends};
  for (const double gigahertz : {3.0, 2.9, 2.5, 2.0, 1.0})
    plan.settings.push_back({{"cpu-clock", std::to_string(gigahertz), gigahertz}});
  DefaultSearch search{limit, base_power};
  search_default(
      plan,
      [&](const Setting& setting, double /*done*/) {
        std::vector<JointLoad> loads;
        for (const SuiteScore& score : run(*setting[0].number))
          loads.push_back({{score}, true, score.failure});
        return std::vector<std::vector<JointLoad>>{loads};
      },
      search);
  return search;
}

/// One workload follows the clock, and the other the memory.
std::vector<SuiteScore> by_power_law(double gigahertz) {
  const double watts = 80 + 5 * std::pow(gigahertz, 3);
  return {score_at(gigahertz, watts), score_at(1, watts)};
}

TEST(Suite, TheSlowestWorkloadSetsTheDefault) {
  const DefaultSearch limited = search_clocks(0.05, by_power_law, true);
  EXPECT_EQ(limited.recommended, 1);
  EXPECT_EQ(limited.steps.size(), 3);
  EXPECT_NEAR(*limited.confirmed_slowdown, 3 / 2.9 - 1, 1e-12);
  EXPECT_NEAR(limited.confirmed_energy_ratio->estimate,
              (80 + 5 * std::pow(2.9, 3)) / 215 * std::sqrt(3 / 2.9), 1e-12);
  EXPECT_EQ(search_clocks(0.01, by_power_law).recommended, 0);
  EXPECT_EQ(search_clocks(std::nullopt, by_power_law).recommended, 3);
}

TEST(Suite, BasePowerRaisesTheDefault) {
  const DefaultSearch search = search_clocks(std::nullopt, by_power_law, false, Watts{300});
  EXPECT_EQ(search.recommended, 2);
  EXPECT_NEAR(search.confirmed_energy_ratio->estimate,
              (380 + 5 * std::pow(2.5, 3)) / 515 * std::sqrt(3 / 2.5), 1e-12);
}

TEST(Suite, NoiseAloneSeldomEarnsARecommendation) {
  std::mt19937 random{1};
  std::normal_distribution noise{1.0, 0.02};
  int claims = 0;
  for (int trial = 0; trial < 60; ++trial) {
    const auto run = [&](double /*gigahertz*/) {
      return std::vector{score_at(noise(random), 100)};
    };
    claims += search_clocks(0.05, run).recommended > 0 ? 1 : 0;
  }
  EXPECT_LE(claims, 3);
}

TEST(Suite, ASettingAtWhichAWorkloadFailsIsNeverChosen) {
  const auto failing_at = [](double bad) {
    return search_clocks(std::nullopt, [=](double gigahertz) {
      return gigahertz == bad ? std::vector{SuiteScore{.failure = "wrong"}}
                              : by_power_law(gigahertz);
    });
  };
  EXPECT_EQ(failing_at(2).recommended, 4);
  EXPECT_EQ(failing_at(3).recommended, std::nullopt);
}

TEST(Suite, SlowAndHungryNodesAreNamed) {
  Suite suite{.is_finished = true};
  for (int node = 0; node < 8; ++node) {
    suite.nodes.push_back(
        {.name = "n" + std::to_string(node),
         .scores = {score_at(node == 2 ? 80 : 100 + node, node == 5 ? 390 : 300 - node)}});
  }
  conclude(suite);
  EXPECT_EQ(suite.conclusion, "2 of 8 nodes need a look: n2, n5.");
  EXPECT_THAT(suite.nodes[2].findings, testing::ElementsAre(testing::HasSubstr("slow")));
  EXPECT_THAT(suite.nodes[5].findings, testing::ElementsAre(testing::HasSubstr("more power")));
  suite.scale = "small";
  conclude(suite);
  EXPECT_EQ(suite.conclusion, "All 8 nodes run every workload.");
}

TEST(Suite, TemperaturesAreSteadyOnceTheSlowestHasLevelledOff) {
  Steadiness warming{{30}}, unread{{30}};
  int seconds = 0;
  for (; !warming.is_steady() && seconds < 1000; ++seconds) {
    warming.add({1.0 * seconds}, {60, 80 - 40 * std::exp(-seconds / 50.0), std::nan("")});
    unread.add({1.0 * seconds}, {std::nan("")});
  }
  // The halves are 15 s apart, and 15 × 0.8 exp(−t / 50) is ½ at t = 159, the window's middle.
  EXPECT_NEAR(seconds, 159 + 15, 4);
  EXPECT_FALSE(unread.is_steady());
}

}  // namespace
}  // namespace perwatt
