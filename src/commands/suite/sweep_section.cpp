#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "commands/shared/sweep_charts.hpp"
#include "commands/suite/section.hpp"
#include "core/statistics.hpp"

namespace perwatt::report {
namespace {

std::string task_name(const Field& run) {
  return run["workload"].text() + ", " + run["backend"].text();
}

std::string run_key(const Field& run) {
  return listed({task_name(run), run["node"].text(), run["gpu"].as_written()});
}

/// Each workload's change from the baseline: the median over the devices.
Chart workload_changes(const std::vector<Field>& steps, const std::string& knob, const char* key,
                       const std::string& quantity) {
  std::map<std::string, Number> baselines;
  for (const Field& run : steps[0]["workloads"].items()) baselines[run_key(run)] = run[key].maybe();
  Chart chart{
      quantity + " of each workload", {knob, knob_unit(knob)}, {"Against the baseline", "%"}};
  for (const Field& step : steps) {
    const Field value = step["setting"].optional(knob);
    if (!value.is_number() || !step["failure"].is_null()) continue;
    std::map<std::string, std::vector<double>> ratios;
    for (const Field& run : step["workloads"].items()) {
      if (const Number ratio = quotient(run[key], baselines[run_key(run)]))
        ratios[task_name(run)].push_back(*ratio);
    }
    for (const auto& [task, all] : ratios)
      chart.series_named(task, Look::curve)
          .points.push_back({value.number(), percent_points(median(all))});
  }
  for (Series& series : chart.series) std::ranges::stable_sort(series.points, {}, &Point::x);
  return chart;
}

std::string fresh_runs_text(const Source& source) {
  const auto ends = source["confirmed_energy_interval"].numbers();
  if (ends.size() != 2) return "";
  return fmt::format("The winner changes the energy by {} to {} (95% interval){}.", change(ends[0]),
                     change(ends[1]),
                     around(", with a worst slowdown of ", percent(source["confirmed_slowdown"])));
}

Sample step_sample(const Field& step) {
  return {step["setting"], scaled(step["worst_slowdown"], 100),
          percent_points(step["energy_ratio"])};
}

}  // namespace

void add_default_setting(const Source& source, Section& section) {
  const auto steps = source.optional("sweep").items();
  if (steps.empty()) return;
  const std::string recommended = setting_text(source["recommended"]);
  Table table{"Settings" + around(" · ", source.name),
              {"Setting", "Energy", "Worst slowdown", "Remark"},
              "lrrl"};
  Sweep sweep{.baseline = step_sample(steps[0]),
              .time_limit = scaled(source["max_slowdown"], 100),
              .time = {"Worst slowdown", "%"},
              .energy = {"Change in energy", "%"}};
  for (const Field& step : steps) {
    const std::string setting = setting_text(step["setting"]), failure = step["failure"].text();
    const bool is_chosen = setting == recommended && !sweep.choice;
    if (failure.empty()) sweep.runs.push_back(step_sample(step));
    if (is_chosen) sweep.choice = step_sample(step);
    table.rows.push_back(
        {setting, change(step["energy_ratio"]), percent(step["worst_slowdown"]),
         listed({table.rows.empty() ? "baseline" : "", is_chosen ? "recommended" : "",
                 step["steady"].flag() ? "" : "not known to be steady",
                 around("failed: ", failure)})});
  }
  section.facts.push_back({listed({source.name, "Fresh runs"}, " · "), fresh_runs_text(source)});
  std::vector<Chart> charts = sweep_charts(sweep);
  if (const auto knobs = knobs_of(sweep); knobs.size() == 1) {
    charts.insert(charts.end() - 1, {workload_changes(steps, knobs[0], "energy_j", "Energy"),
                                     workload_changes(steps, knobs[0], "time_s", "Time")});
  }
  for (Chart& chart : charts) {
    chart.title += around(" · ", source.name);
    section.charts.push_back(std::move(chart));
  }
  section.tables.push_back(std::move(table));
}

}  // namespace perwatt::report
