#include "tune/conclusion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace perwatt {
namespace {

/// A run of the candidate, with the time and energy that its fresh runs' ratios give on the scale
/// of the baseline's run. Its figures then agree with the verdict, whatever has drifted since.
Trial as_confirmed(const Candidate& candidate, const Confirmation& fresh, const Trial& baseline) {
  const Ratios& ratios = *fresh.to_baseline;
  std::vector<Trial> runs = candidate.runs;
  std::ranges::sort(runs, {}, &Trial::time_per_work);
  Trial trial = runs[runs.size() / 2];
  const double work = trial.work.value_or(1);
  trial.time = {baseline.time_per_work() * (1 + fresh.slowdown) * work};
  if (ratios.energy && baseline.energy)
    trial.energy = Joules{baseline.energy_per_work() * ratios.energy->estimate * work};
  return trial;
}

std::string why_regions_lost(const Contest& contest, std::size_t by_region) {
  if (contest[by_region].has_failed())
    return "a run with them failed: " + *contest[by_region].runs.back().failure;
  if (!contest.keeps_limit(by_region)) {
    return fmt::format("they took {:.1f}% longer than the baseline, which is over the limit",
                       100 * contest.slowdown(by_region).expected);
  }
  return "they did no better than the best single setting";
}

/// The candidate that might yet be shown to gain, of the latest that there are.
std::optional<std::size_t> open_question(const Contest& contest) {
  for (std::size_t i = contest.size() - 1; i > 0; --i) {
    if (contest.is_weighed(i) && !contest.is_refuted(i)) return i;
  }
  return std::nullopt;
}

void describe_evidence(const Contest& contest, std::size_t judged, Tuning& tuning) {
  Confirmation& fresh = tuning.confirmation;
  tuning.winner = contest[judged].trial;
  if (!contest.is_weighed(judged)) return;
  fresh.pairs = static_cast<int>(contest[judged].runs.size());
  fresh.to_baseline = contest.evidence().ratios(judged);
  fresh.noise = contest.evidence().cost_fit().noise();
  fresh.drift = contest.evidence().cost_fit().drift();
  fresh.is_too_slow = !contest.keeps_limit(judged);
  fresh.slowdown = fresh.to_baseline->time.estimate - 1;
  if (!fresh.is_too_slow && fresh.slowdown > tuning.max_slowdown.value_or(HUGE_VAL))
    fresh.slowdown = contest.slowdown(judged).expected;
  if (tuning.outcome == Outcome::inconclusive)
    fresh.pairs_to_settle = contest.pairs_to_settle(judged);
}

}  // namespace

void record_fresh_runs(const Contest& contest, std::optional<std::size_t> single,
                       std::optional<std::size_t> by_region, Confirmation& confirmation) {
  const Candidate& winner = contest[by_region ? *by_region : *single];
  confirmation = {.baseline_runs = winner.partners, .winner_runs = winner.runs};
  if (single && by_region) confirmation.single_runs = contest[*single].runs;
  for (std::size_t i = 0; i < contest.size(); ++i) {
    for (const Trial& run : contest[i].runs) {
      if (i != single && i != by_region &&
          std::ranges::count(winner.partners, run.order, &Trial::order) == 0)
        confirmation.other_runs.push_back(run);
    }
  }
  std::ranges::sort(confirmation.other_runs, {}, &Trial::order);
}

void conclude_confirmation(const Contest& contest, std::optional<std::size_t> single,
                           std::optional<std::size_t> by_region, Tuning& tuning) {
  const Trial& baseline = tuning.trials[0];
  tuning.winner = tuning.best = baseline;
  tuning.outcome = Outcome::no_gain;
  if (!single && !by_region) return;
  if (contest[0].has_failed()) {
    tuning.outcome = Outcome::inconclusive;
    tuning.confirmation.baseline_failure = contest[0].runs.back().failure;
    return;
  }
  const auto best_single = contest.best(false);
  const auto best_by_region = contest.best(true);
  const bool regions_repay =
      best_by_region &&
      (!best_single ||
       contest.evidence().ratios(*best_by_region, *best_single).objective.estimate < 1);
  const auto chosen = regions_repay ? best_by_region : best_single;
  const auto doubted = open_question(contest);
  if (chosen || doubted) tuning.outcome = chosen ? Outcome::confirmed_gain : Outcome::inconclusive;
  const std::size_t judged = chosen.value_or(doubted.value_or(by_region ? *by_region : *single));
  if (best_single) single = best_single;
  (contest[judged].is_by_region() ? by_region : single) = judged;

  record_fresh_runs(contest, single, by_region, tuning.confirmation);
  describe_evidence(contest, judged, tuning);
  if (chosen) tuning.best = as_confirmed(contest[judged], tuning.confirmation, baseline);
  if (!by_region) return;
  const std::size_t rival = single && contest.is_weighed(*single) ? *single : 0;
  tuning.single = chosen == rival ? tuning.best : contest[rival].trial;
  if (contest.is_weighed(*by_region))
    tuning.confirmation.phases_to_single = contest.evidence().ratios(*by_region, rival);
  if (chosen && !regions_repay) {
    tuning.warnings.push_back(fmt::format("The settings by region are not used, as {}.",
                                          why_regions_lost(contest, *by_region)));
  }
}

}  // namespace perwatt
