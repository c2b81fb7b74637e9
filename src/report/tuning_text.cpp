#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "report/figures.hpp"
#include "report/plot.hpp"
#include "report/table.hpp"
#include "report/terminal_text.hpp"

namespace perwatt {
namespace {

std::string remark(const Tuning& tuning, const Trial& trial) {
  if (trial.failure) return "failed: " + *trial.failure;
  if (&trial == tuning.trials.data()) return "baseline";
  const double slowdown = trial.time_per_work() / tuning.trials[0].time_per_work() - 1;
  return tuning.max_slowdown && slowdown > *tuning.max_slowdown ? "too slow" : "";
}

Row setting_cells(const Setting& setting) {
  Row row;
  for (const Choice& choice : setting) row.push_back(choice.as_found ? "as found" : choice.text);
  return row;
}

/// The clocks that are tuned. With other knobs, those of the devices that they act on; with none,
/// the cores'.
std::vector<std::string> shown_clocks(const Trial& baseline) {
  std::vector<std::string> knobs;
  for (const Choice& choice : baseline.setting) {
    if (choice.name.ends_with("-clock")) {
      add_once(knobs, choice.name);
    } else if (choice.name.starts_with("cpu-") || choice.name.starts_with("gpu-")) {
      add_once(knobs, choice.name.substr(0, 4) + "clock");
    }
  }
  if (knobs.empty()) knobs = {"cpu-clock", "gpu-clock"};
  std::erase_if(knobs, [&](const std::string& knob) { return !baseline.clocks.contains(knob); });
  return knobs;
}

/// A column that has no cells takes no room.
Row header_row(const Trial& baseline) {
  Row row;
  for (const Choice& choice : baseline.setting) row.push_back(choice.name);
  const auto clocks = shown_clocks(baseline);
  for (const std::string& knob : clocks)
    row.push_back(clocks.size() == 1 ? "achieved clock" : "achieved " + knob);
  const auto metric = baseline.metric();
  const bool has_energy = baseline.energy.has_value();
  row.insert(row.end(), {"time", metric ? name_of(*metric) : "", "", has_energy ? "energy" : "",
                         metric && has_energy ? yield_of(*metric, Watts{1}).unit : "", "",
                         has_energy ? "power" : ""});
  return row;
}

/// With a metric, the changes are those of the rate and of the work for the energy.
Row trial_row(const Trial& trial, const Trial& baseline, std::string remark) {
  Row row =
      trial.phases.empty() ? setting_cells(trial.setting) : Row(trial.setting.size(), "by region");
  for (const std::string& knob : shown_clocks(baseline))
    row.push_back(trial.clocks.contains(knob) ? fmt::format("{:.0f} MHz", trial.clocks.at(knob))
                                              : "");
  const bool is_compared =
      !trial.failure && (trial.setting != baseline.setting || !trial.phases.empty());
  const auto metric = trial.metric();
  const auto change = [&](double ratio) {
    return is_compared ? percent_change(metric ? 1 / ratio : ratio) : "";
  };
  row.insert(row.end(), {figure(trial.time), metric ? figure(metric->rate) : "",
                         change(trial.time_per_work() / baseline.time_per_work())});
  if (trial.energy) {
    const Watts power = *trial.energy / trial.time;
    row.insert(row.end(),
               {figure(*trial.energy), metric ? figure(yield_of(*metric, power).value) : "",
                baseline.energy ? change(trial.energy_per_work() / baseline.energy_per_work()) : "",
                figure(power)});
  }
  row.resize(header_row(baseline).size());
  row.push_back(std::move(remark));
  return row;
}

/// A setting that is several of these has one row.
void add_picks(const Tuning& tuning, std::vector<Row>& rows) {
  rows.emplace_back();
  const auto first = std::ssize(rows);
  const auto add = [&](const Trial& pick, const std::string& title) {
    Row row = trial_row(pick, tuning.trials[0], title + (pick.is_predicted ? " (predicted)" : ""));
    const auto same = std::find_if(rows.begin() + first, rows.end(), [&](const Row& other) {
      return std::equal(row.begin(), row.end() - 1, other.begin());
    });
    if (same != rows.end()) {
      row.back() = same->back() + "; " + row.back();
      rows.erase(same);
    }
    rows.push_back(std::move(row));
  };
  add(tuning.fastest, "fastest");
  if (tuning.least_energy) add(*tuning.least_energy, "least energy");
  if (tuning.single) add(*tuning.single, "best single setting");
  std::string title = "best";
  if (tuning.max_slowdown)
    title += fmt::format(" within {:g}% slowdown", 100 * *tuning.max_slowdown);
  if (tuning.outcome == Outcome::inconclusive) title = "keep for now";
  if (tuning.outcome == Outcome::confirmed_gain)
    title += fmt::format(", from {} fresh pairs", tuning.confirmation.pairs);
  add(tuning.best, title);
}

std::string phase_text(const Tuning& tuning) {
  std::string text;
  if (!tuning.best.phases.empty()) {
    std::vector<Row> rows;
    for (const Phase& phase : tuning.best.phases)
      rows.push_back({phase.region, describe(phase.setting)});
    rows.push_back({"(elsewhere)", describe(tuning.best.setting)});
    text = table(rows, "ll") + "\n";
  }
  if (const auto& ratios = tuning.confirmation.phases_to_single) {
    const Interval& ratio = ratios->objective;
    text += fmt::format(
        "Against the best single setting, settings by region change {} by {} ({} to {}).\n",
        tuning.objective, percent_change(ratio.estimate), percent_change(ratio.low),
        percent_change(ratio.high));
  }
  return text;
}

std::string scope_text(const Tuning& tuning) {
  const Trial& baseline = tuning.trials[0];
  const Confirmation& fresh = tuning.confirmation;
  const std::size_t fresh_runs = fresh.baseline_runs.size() + fresh.winner_runs.size() +
                                 fresh.single_runs.size() + fresh.other_runs.size();
  std::string text = fmt::format(
      "{} {} of {} settings{}{}.\n", tuning.replayed ? "Replayed" : "Tried", tuning.trials.size(),
      tuning.settings, tuning.replayed ? " from " + printable(*tuning.replayed) : "",
      fresh_runs > 0 ? ", and then made " + count_of(fresh_runs, "fresh run") : "");
  if (tuning.region) {
    text += fmt::format("Figures are for region '{}'{}.\n", printable(*tuning.region),
                        baseline.work ? "; changes are per unit of its work" : "");
  }
  if (baseline.energy && !tuning.replayed)
    text += fmt::format("The meter covers {}.\n", coverage_text(tuning.covers, tuning.omits));
  if (baseline.energy && tuning.base_power)
    text += fmt::format("Energy includes a base power of {} for each node.\n",
                        figure(*tuning.base_power));
  return text;
}

}  // namespace

std::string terminal_text(const Tuning& tuning) {
  if (tuning.trials.empty()) return "";
  const Trial& baseline = tuning.trials[0];
  std::vector<Row> rows{header_row(baseline)};
  const std::size_t knobs = baseline.setting.size();
  const std::string alignment =
      std::string(knobs, 'l') + std::string(rows[0].size() - knobs, 'r') + "l";
  for (const Trial& trial : tuning.trials)
    rows.push_back(trial_row(trial, baseline, remark(tuning, trial)));
  if (tuning.outcome != Outcome::unfinished) add_picks(tuning, rows);
  return "\n" + table(rows, alignment) + "\n" + sweep_plots(tuning) + phase_text(tuning) +
         scope_text(tuning);
}

std::string advice_text(const Tuning& tuning) {
  std::string text = warning_lines(tuning.warnings);
  for (const std::string& caveat : tuning.caveats) text += printable(caveat) + "\n";
  return text +
         (tuning.job_line.empty() ? "" : "For a job script: " + printable(tuning.job_line) + "\n");
}

}  // namespace perwatt
