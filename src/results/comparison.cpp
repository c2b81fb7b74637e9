#include "results/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace perwatt {
namespace {

/// One stretch of each run, with the work that it did. Empty unless every run has it.
std::vector<RegionResult> stretches(const StoredRuns& stored, const std::string& region) {
  std::vector<RegionResult> found;
  for (const Measurement& run : stored.runs) {
    const auto own = std::ranges::find(run.regions, region, &RegionResult::name);
    if (!region.empty() && own == run.regions.end()) return {};
    found.push_back(region.empty() ? RegionResult{.time = run.time, .energy = run.energy} : *own);
  }
  return found;
}

double geometric_mean(std::vector<double> values) {
  for (double& value : values) value = std::log(value);
  return std::exp(mean(values));
}

template <class Figure>
std::optional<Change> change_of(const std::vector<RegionResult>& before,
                                const std::vector<RegionResult>& after, Figure figure) {
  std::vector<double> old(before.size());
  std::vector<double> fresh(after.size());
  std::ranges::transform(before, old.begin(), figure);
  std::ranges::transform(after, fresh.begin(), figure);
  if (old.empty() || fresh.empty() || std::ranges::min(old) <= 0 || std::ranges::min(fresh) <= 0)
    return std::nullopt;
  Change change{geometric_mean(old), geometric_mean(fresh)};
  if (old.size() > 1 && fresh.size() > 1)
    change.ratio = ratio_interval(fresh, old, Variances::unequal);
  return change;
}

void add_difference(const std::string& region, Comparison& comparison) {
  const auto before = stretches(comparison.before, region);
  const auto after = stretches(comparison.after, region);
  const auto has_work = [](const RegionResult& r) { return r.work > 0; };
  const bool is_per_work =
      std::ranges::all_of(before, has_work) && std::ranges::all_of(after, has_work);
  const auto amount = [&](const RegionResult& r) { return is_per_work ? *r.work : 1; };
  const auto time =
      change_of(before, after, [&](const RegionResult& r) { return r.time.value / amount(r); });
  if (!time) return;
  comparison.differences.push_back({region, is_per_work, *time});
  if (comparison.before.covers != comparison.after.covers) return;
  comparison.differences.back().energy_j = change_of(before, after, [&](const RegionResult& r) {
    return r.energy.value_or(Joules{}).value / amount(r);
  });
}

std::string clause(const Change& change, const char* noun) {
  const Interval& ratio = *change.ratio;
  const auto interval =
      fmt::format("({:+.1f}% to {:+.1f}%)", 100 * (ratio.low - 1), 100 * (ratio.high - 1));
  if (!change.is_detectable())
    return fmt::format("no detectable difference in {} {}", noun, interval);
  return fmt::format("{:.1f}% {} {} {}", 100 * std::abs(ratio.estimate - 1),
                     ratio.estimate < 1 ? "less" : "more", noun, interval);
}

std::string verdict(const Comparison& comparison) {
  const Difference& whole = comparison.differences[0];
  if (!whole.time_s.ratio)
    return "A single run cannot tell a change from noise. Measure both with --runs 5.";
  return fmt::format(
      "Against {}, {} shows {}{}.", comparison.before.label, comparison.after.label,
      clause(whole.time_s, "time"),
      whole.energy_j ? " and " + clause(*whole.energy_j, "energy") : "; energy was not compared");
}

}  // namespace

Comparison compare(StoredRuns before, StoredRuns after) {
  Comparison comparison{std::move(before), std::move(after)};
  const StoredRuns& a = comparison.before;
  const StoredRuns& b = comparison.after;
  add_difference("", comparison);
  if (comparison.differences.empty())
    throw InputError("One of the results has a run that took no time.");
  for (const RegionResult& region : a.runs[0].regions) add_difference(region.name, comparison);
  if (a.covers != b.covers) {
    comparison.warnings.push_back(fmt::format(
        "Energy is not compared: one covers {}, and the other {}.",
        a.covers.empty() ? "nothing" : a.covers, b.covers.empty() ? "nothing" : b.covers));
  }
  if (a.machine.hostname != b.machine.hostname) {
    comparison.warnings.push_back(
        fmt::format("They ran on different nodes, {} and {}, and nodes differ by some percent.",
                    a.machine.hostname, b.machine.hostname));
  }
  comparison.verdict = verdict(comparison);
  return comparison;
}

}  // namespace perwatt
