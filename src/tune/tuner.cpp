#include "tune/tuner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tune/confirmation.hpp"
#include "tune/phases.hpp"
#include "tune/verdict.hpp"

namespace perwatt {
namespace {

/// A run that is expected to lower the cost by less than this share is not worth its time.
constexpr double least_worth = 1e-4;
/// A clock or cap that takes less than this share of the baseline's time casts doubt on that run.
constexpr double doubtful_share = 0.9;
/// Less than this may be the noise of starting a process.
constexpr Seconds least_doubtful_time{0.2};
constexpr int most_winners = 3;
constexpr int default_pairs = 3;

class Search {
 public:
  Search(const TuningPlan& plan, const TuningHooks& hooks, Tuning& tuning)
      : plan_(plan), hooks_(hooks), tuning_(tuning) {}

  /// False if it was stopped, or the baseline failed.
  bool run() {
    if (!take_baseline()) return false;

    for (;;) {
      if (!plan_.is_exhaustive) foresee();
      const auto next = next_setting();
      if (!next) break;
      if (!record({plan_.space.settings[*next]}, expected_ratio(*next))) return false;
      if (is_baseline_in_doubt() && !repeat_baseline()) return false;
    }
    if (plan_.is_exhaustive && tuning_.trials.size() <= most_modelled_runs) foresee();
    return true;
  }

  void choose() {
    tuning_.winner = best_for(plan_.goal);
    tuning_.fastest = best_for({objective_named("time"), std::nullopt});
    if (tuning_.trials[0].energy)
      tuning_.least_energy = best_for({objective_named("energy"), std::nullopt});
    if (!plan_.is_per_region) return;
    const PhaseSearch phases{plan_, tuning_};
    for (const std::string& note : phases.notes()) add_once(tuning_.warnings, note);
    if (auto by_phase = phases.best(tuning_.winner))
      tuning_.single = std::exchange(tuning_.winner, std::move(*by_phase));
  }

  /// If the winner failed in a fresh run, that becomes its trial, so that it is never chosen again.
  bool strike_out_failed_winner() {
    const auto& runs = tuning_.confirmation.winner_runs;
    if (runs.empty() || !runs.back().failure || !tuning_.winner.phases.empty()) return false;
    const auto own = std::ranges::find(tuning_.trials, runs.back().setting, &Trial::setting);
    (own == tuning_.trials.end() ? tuning_.trials.emplace_back() : *own) = runs.back();
    return true;
  }

 private:
  [[nodiscard]] std::vector<Observation> observations() const {
    return observations_of(plan_.space, tuning_.trials);
  }

  /// A first run may pay for cold caches or compilation.
  [[nodiscard]] bool is_baseline_in_doubt() const {
    const Trial& baseline = tuning_.trials[0];
    const Trial& last = tuning_.trials.back();
    return !plan_.is_exact && tuning_.trials.size() == 2 && last.exit_status == 0 &&
           baseline.time - last.time > least_doubtful_time &&
           last.time_per_work() < doubtful_share * baseline.time_per_work() &&
           std::ranges::all_of(last.setting, [&](const Choice& choice) {
             return effect_of(choice.name) != Effect::free ||
                    choice == *find_choice(baseline.setting, choice.name);
           });
  }

  bool repeat_baseline() {
    auto& trials = tuning_.trials;
    auto fresh = hooks_.try_plan({trials[0].setting}, 1);
    if (!fresh) return false;
    if (fresh->failure || fresh->time_per_work() > doubtful_share * trials[0].time_per_work())
      return true;
    trials[0] = std::move(*fresh);
    model_.reset();
    std::erase_if(tuning_.warnings, [&](const std::string& warning) {
      return warning.starts_with(describe(trials[1].setting));
    });
    tuning_.warnings.emplace_back(
        "The first run was slow, as from cold caches, so the baseline is a second one.");
    // It was judged by the slow run.
    if (trials[1].failure) trials.pop_back();
    hooks_.checkpoint();
    return true;
  }

  void foresee() {
    if (!model_) model_.emplace(plan_.space, observations()[0], !plan_.is_exact, plan_.seed);
    forecast_ = model_->forecast(observations());
    tuning_.predictions = predictions(plan_.space, forecast_);
  }

  [[nodiscard]] double expected_ratio(std::size_t setting) const {
    const double baseline = tuning_.trials[0].time_per_work();
    if (!plan_.is_exhaustive) return tuning_.predictions[setting].time_s.high / baseline;
    return 1.5 * std::ranges::max(tuning_.trials, {}, &Trial::wall_time).wall_time.value /
           std::max(tuning_.trials[0].wall_time.value, 1e-9);
  }

  bool record(const Plan& plan, double expected_ratio) {
    auto trial = hooks_.try_plan(plan, expected_ratio);
    if (!trial) return false;
    tuning_.trials.push_back(std::move(*trial));
    hooks_.checkpoint();
    return true;
  }

  bool take_baseline() {
    auto& trials = tuning_.trials;
    if (trials.empty()) return record({plan_.space.settings[0]}, 1) && !trials[0].failure;
    if (!plan_.needs_new_baseline) return true;
    const auto fresh = hooks_.try_plan({plan_.space.settings[0]}, 1);
    if (!fresh) return false;
    if (fresh->failure) throw Error("The baseline failed on these nodes: " + *fresh->failure + ".");
    const Trial old = std::exchange(trials[0], *fresh);
    for (std::size_t i = 1; i < trials.size(); ++i) rescale(trials[i], old, *fresh);
    hooks_.checkpoint();
    return true;
  }

  /// Other nodes are taken to differ by the same factors at every setting.
  static void rescale(Trial& trial, const Trial& from, const Trial& to) {
    const auto scale = [&](Seconds& time, std::optional<Joules>& energy) {
      time = time * (to.time_per_work() / from.time_per_work());
      energy = energy && from.energy && to.energy
                   ? std::optional{*energy * (to.energy_per_work() / from.energy_per_work())}
                   : std::nullopt;
    };
    scale(trial.time, trial.energy);
    for (RegionResult& region : trial.regions) scale(region.time, region.energy);
  }

  [[nodiscard]] std::optional<std::size_t> next_setting() const {
    if (plan_.is_exhaustive) {
      for (std::size_t i = 0; i < plan_.space.size(); ++i) {
        if (std::ranges::count(tuning_.trials, plan_.space.settings[i], &Trial::setting) == 0)
          return i;
      }
      return std::nullopt;
    }
    if (tuning_.trials.size() >= plan_.budget) return std::nullopt;
    auto worth = Outlook{plan_.space, observations(), forecast_, plan_.goal}.worth_of_runs();
    if (plan_.is_per_region) PhaseSearch{plan_, tuning_}.add_worth(worth);
    const auto most = std::ranges::max_element(worth);
    return *most < least_worth ? std::nullopt : std::optional<std::size_t>{most - worth.begin()};
  }

  /// Where everything was run, the runs decide, so that the choice is the table's best.
  [[nodiscard]] Trial best_for(const Goal& goal) const {
    const Trial& baseline = tuning_.trials[0];
    if (plan_.is_exhaustive) {
      return std::ranges::min(tuning_.trials, {}, [&](const Trial& trial) {
        const bool is_out =
            trial.failure || (goal.objective.needs_energy() && !trial.energy) ||
            (goal.max_slowdown &&
             trial.time_per_work() > baseline.time_per_work() * (1 + *goal.max_slowdown));
        return is_out ? HUGE_VAL : goal.objective.cost(trial);
      });
    }
    const std::size_t best = Outlook{plan_.space, observations(), forecast_, goal}.best();
    const auto measured =
        std::ranges::find(tuning_.trials, plan_.space.settings[best], &Trial::setting);
    if (measured != tuning_.trials.end()) return *measured;
    const Prediction& expected = tuning_.predictions[best];
    const double work = baseline.work.value_or(1);
    return {.setting = expected.setting,
            .time = {expected.time_s.estimate * work},
            .energy = expected.energy_j ? std::optional{Joules{expected.energy_j->estimate * work}}
                                        : std::nullopt,
            .work = baseline.work,
            .is_predicted = true};
  }

  const TuningPlan& plan_;
  const TuningHooks& hooks_;
  Tuning& tuning_;
  std::optional<Model> model_;
  Forecast forecast_;
};

}  // namespace

std::size_t default_budget(std::size_t knobs, bool is_per_region) {
  return is_per_region ? 2 + 6 * knobs : 2 + 3 * knobs;
}

TuningPlan plan_tuning(const SearchOptions& options, std::vector<Setting> settings,
                       bool has_listed_values) {
  if (settings.size() < 2) throw InputError("There is only one setting. Give more values.");
  if (settings.size() > most_settings)
    throw InputError(fmt::format("There are over {} settings.", most_settings));
  const std::size_t runs =
      options.budget.value_or(default_budget(settings[0].size(), options.is_per_region));
  const bool tries_all = options.is_exhaustive || (has_listed_values && settings.size() <= runs);
  if (options.is_per_region && tries_all && settings.size() > most_modelled_runs)
    throw InputError(fmt::format("--per-region takes at most {} runs.", most_modelled_runs));
  return {.space = Space{std::move(settings)},
          .goal = options.goal,
          .budget = runs,
          .is_exhaustive = tries_all,
          .confirmation_pairs =
              options.is_exact ? 0 : options.confirmation_pairs.value_or(default_pairs),
          .is_per_region = options.is_per_region,
          .is_exact = options.is_exact,
          .seed = options.seed};
}

std::size_t most_runs(const TuningPlan& plan) {
  const std::size_t searching =
      plan.is_exhaustive ? plan.space.size() : std::min(plan.budget, plan.space.size());
  return searching +
         static_cast<std::size_t>(plan.confirmation_pairs) * (plan.is_per_region ? 3 : 2);
}

std::vector<Observation> observations_of(const Space& space, const std::vector<Trial>& trials) {
  std::vector<Observation> observations;
  observations.reserve(trials.size());
  for (const Trial& trial : trials) {
    observations.push_back(
        {.setting = static_cast<std::size_t>(std::ranges::find(space.settings, trial.setting) -
                                             space.settings.begin()),
         .has_failed = trial.failure.has_value(),
         .time = trial.time_per_work(),
         .energy = trial.energy ? std::optional{trial.energy_per_work()} : std::nullopt,
         .voltage = trial.voltage});
  }
  return observations;
}

void tune(const TuningPlan& plan, const TuningHooks& hooks, Tuning& tuning) {
  tuning.objective = plan.goal.objective.name;
  tuning.max_slowdown = plan.goal.max_slowdown;
  tuning.settings = plan.space.size();
  Search search{plan, hooks, tuning};
  if (!search.run()) return;
  for (int winners = 0; winners < most_winners; ++winners) {
    tuning.outcome = Outcome::unfinished;
    tuning.confirmation = {};
    search.choose();
    if (!confirm(plan, hooks, tuning)) return;
    if (!search.strike_out_failed_winner()) break;
  }
  tuning.verdict = verdict_sentence(tuning, plan.goal.objective);
}

}  // namespace perwatt
