// Runs perwatt's decision procedure on simulated machines. Each line of stdin describes one tuning
// as JSON, and gets a line of JSON on stdout. bench/tuning/driver.py is the other side.

#include <iostream>
#include <nlohmann/json.hpp>

#include "tune/sweep.hpp"
#include "tune/tuner.hpp"

namespace {

using namespace perwatt;

TuningPlan plan_of(const nlohmann::json& task) {
  std::vector<Setting> settings;
  for (const auto& point : task.at("points")) {
    Setting& setting = settings.emplace_back();
    for (const double value : point)
      setting.push_back({task.at("knobs").at(setting.size()), std::to_string(value), value});
  }
  SearchOptions options{.goal = {objective_named("energy")},
                        .is_exact = task.at("is_replay"),
                        .seed = task.at("seed")};
  if (!task.at("limit").is_null()) options.goal.max_slowdown = task.at("limit");
  // On a machine the baseline is what perwatt finds there, and not a value that it sets.
  for (Choice& choice : settings[0])
    choice.as_found = !options.is_exact && effect_of(choice.name) != Effect::unmodelled;
  TuningPlan plan = plan_tuning(options, std::move(settings), true);
  if (const auto& fitted = task.at("fitted"); !fitted.is_null())
    plan.fitted = {fitted.at(0), fitted.at(1)};
  return plan;
}

nlohmann::json answer(const nlohmann::json& task) {
  const TuningPlan plan = plan_of(task);
  Tuning tuning;
  std::vector<std::size_t> visits;
  const auto try_plan = [&](const Plan& wanted, double /*expected_ratio*/) {
    const auto& factors = task.at("disturbances").at(visits.size());
    const auto& truth =
        task.at("truths").at(visits.emplace_back(plan.space.index_of(wanted.setting)));
    return Trial{wanted.setting,
                 {truth[0].get<double>() * factors[0].get<double>()},
                 Joules{truth[1].get<double>() * factors[1].get<double>()}};
  };
  tune(plan, {try_plan, [] {}}, tuning);
  return {{"choice", plan.space.index_of(tuning.best.setting)},
          {"outcome", outcome_name(tuning.outcome)},
          {"visits", visits},
          {"fitted", {plan.fitted.roughness, plan.fitted.own_share}}};
}

}  // namespace

int main() try {
  for (std::string line; std::getline(std::cin, line);)
    std::cout << answer(nlohmann::json::parse(line)) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
