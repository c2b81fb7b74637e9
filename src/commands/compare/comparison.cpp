#include "commands/compare/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "perwatt/errors.hpp"

namespace perwatt {
namespace {

/// One region of each run, or the whole of each. It is empty unless every run has the region.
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

std::optional<Change> change_of(const std::vector<double>& old, const std::vector<double>& fresh) {
  if (old.empty() || fresh.empty() || std::ranges::min(old) <= 0 || std::ranges::min(fresh) <= 0)
    return std::nullopt;
  Change change{geometric_mean(old), geometric_mean(fresh)};
  if (old.size() > 1 && fresh.size() > 1)
    change.ratio = ratio_interval(fresh, old, Variances::unequal);
  return change;
}

template <class Figure>
std::optional<Change> change_of(const std::vector<RegionResult>& before,
                                const std::vector<RegionResult>& after, Figure figure) {
  std::vector<double> old(before.size());
  std::vector<double> fresh(after.size());
  std::ranges::transform(before, old.begin(), figure);
  std::ranges::transform(after, fresh.begin(), figure);
  return change_of(old, fresh);
}

std::vector<double> yields_of(const StoredRuns& stored) {
  std::vector<double> yields;
  for (std::size_t i = 0; i < stored.runs.size(); ++i) {
    const Measurement& run = stored.runs[i];
    yields.push_back(yield_of({stored.rates[i], stored.metric_unit}, *run.energy / run.time).value);
  }
  return yields;
}

void add_metric_changes(Comparison& comparison) {
  const StoredRuns& a = comparison.before;
  const StoredRuns& b = comparison.after;
  if (a.rates.empty() && b.rates.empty()) return;
  if (a.rates.empty() || b.rates.empty() || a.metric_unit != b.metric_unit) {
    comparison.warnings.emplace_back(
        "The metric is not compared, as one result lacks it or has it in another unit.");
    return;
  }
  comparison.metric = change_of(a.rates, b.rates);
  if (!comparison.metric || !comparison.differences[0].energy_j) return;
  comparison.yield = change_of(yields_of(a), yields_of(b));
  comparison.yield_unit = yield_of({1, a.metric_unit}, Watts{1}).unit;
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

std::string clause(const Change& change, const std::string& noun) {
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
  // Runs of a fixed duration differ only in the work that they get done.
  const bool has_metric = comparison.metric.has_value();
  const std::string speed =
      has_metric ? clause(*comparison.metric, name_of({0, comparison.after.metric_unit}))
                 : clause(whole.time_s, "time");
  const auto& efficiency = has_metric ? comparison.yield : whole.energy_j;
  return fmt::format(
      "Against {}, {} shows {}{}.", comparison.before.label, comparison.after.label, speed,
      efficiency ? " and " + clause(*efficiency, has_metric ? comparison.yield_unit : "energy")
                 : "; energy was not compared");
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
  add_metric_changes(comparison);
  comparison.verdict = verdict(comparison);
  return comparison;
}

}  // namespace perwatt
