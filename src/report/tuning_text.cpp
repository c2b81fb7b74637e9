#include <fmt/format.h>

#include "core/text.hpp"
#include "report/figures.hpp"
#include "report/table.hpp"
#include "report/terminal_text.hpp"

namespace perwatt {
namespace {

std::string remark(const Tuning& tuning, std::size_t index) {
  const Trial& trial = tuning.trials[index];
  if (trial.failure) return "failed: " + *trial.failure;
  const bool is_best = tuning.outcome != Outcome::unfinished && index == tuning.best;
  if (index == 0) return is_best ? "baseline, best" : "baseline";
  if (is_best) return "best";
  if (tuning.outcome == Outcome::no_gain && index == tuning.winner) return "not confirmed";
  const double slowdown = trial.time_per_work() / tuning.trials[0].time_per_work() - 1;
  return tuning.max_slowdown && slowdown > *tuning.max_slowdown ? "too slow" : "";
}

Row trial_row(const Tuning& tuning, std::size_t index) {
  const Trial& trial = tuning.trials[index];
  const Trial& baseline = tuning.trials[0];
  Row row;
  for (const Choice& choice : trial.setting)
    row.push_back(choice.as_found ? "as found" : choice.text);
  const bool is_compared = index > 0 && !trial.failure;
  row.push_back(figure(trial.time));
  row.push_back(is_compared ? percent_change(trial.time_per_work() / baseline.time_per_work())
                            : "");
  row.push_back(trial.energy ? figure(*trial.energy) : "");
  row.push_back(is_compared && trial.energy && baseline.energy
                    ? percent_change(trial.energy_per_work() / baseline.energy_per_work())
                    : "");
  row.push_back(trial.energy ? figure(*trial.energy / trial.time) : "");
  row.push_back(remark(tuning, index));
  return row;
}

}  // namespace

std::string terminal_text(const Tuning& tuning) {
  if (tuning.trials.empty()) return "";
  const Trial& baseline = tuning.trials[0];
  const bool has_energy = baseline.energy.has_value();
  Row header;
  for (const Choice& choice : baseline.setting) header.push_back(choice.name);
  const std::string alignment = std::string(header.size(), 'l') + "rrrrrl";
  header.insert(header.end(),
                {"time", "", has_energy ? "energy" : "", "", has_energy ? "power" : ""});
  std::vector<Row> rows{header};
  for (std::size_t i = 0; i < tuning.trials.size(); ++i) rows.push_back(trial_row(tuning, i));

  std::string text = "\n" + table(rows, alignment) + "\n";
  if (tuning.region) {
    text += fmt::format("Figures are for region '{}'{}.\n", printable(*tuning.region),
                        baseline.work ? "; changes are per unit of its work" : "");
  }
  if (has_energy)
    text += fmt::format("Energy covers {}.\n", coverage_text(tuning.covers, tuning.omits));
  return text + warning_lines(tuning.warnings);
}

}  // namespace perwatt
