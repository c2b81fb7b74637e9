#include <fmt/format.h>

#include "core/text.hpp"
#include "report/figures.hpp"
#include "report/table.hpp"
#include "report/terminal_text.hpp"

namespace perwatt {
namespace {

/// `Unit` is that of the figure, or double.
template <class Unit>
Row change_row(const std::string& part, const std::string& noun, const Change& change,
               bool is_per_work = false) {
  const auto text = [&](double value) {
    return is_per_work ? fmt::format("{:.4g}", value) : figure(Unit{value});
  };
  const auto& ratio = change.ratio;
  return {part.empty() ? "whole run" : part,
          noun + (is_per_work ? " / work" : ""),
          text(change.before),
          text(change.after),
          percent_change(change.after / change.before),
          ratio ? percent_change(ratio->low) + " to " + percent_change(ratio->high) : "",
          ratio && !change.is_detectable() ? "not detectable" : ""};
}

Row source_row(const char* letter, const StoredRuns& stored) {
  return {letter, stored.label, count_of(stored.runs.size(), "run"),
          stored.command + (stored.machine.sysroot ? " (simulated)" : "")};
}

}  // namespace

std::string terminal_text(const Comparison& comparison) {
  std::vector<Row> rows{
      {"", "", "A", "B", "change", comparison.differences[0].time_s.ratio ? "95% interval" : ""}};
  if (comparison.metric)
    rows.push_back(
        change_row<double>("", name_of({0, comparison.after.metric_unit}), *comparison.metric));
  if (comparison.yield)
    rows.push_back(change_row<double>("", comparison.yield_unit, *comparison.yield));
  for (const Difference& difference : comparison.differences) {
    rows.push_back(
        change_row<Seconds>(difference.region, "time", difference.time_s, difference.is_per_work));
    if (difference.energy_j)
      rows.push_back(change_row<Joules>(difference.region, "energy", *difference.energy_j,
                                        difference.is_per_work));
  }
  return table({source_row("A", comparison.before), source_row("B", comparison.after)}, "llrl") +
         "\n" + table(rows, "llrrrrl") + "\n" + warning_lines(comparison.warnings) +
         printable(comparison.verdict) + "\n";
}

}  // namespace perwatt
