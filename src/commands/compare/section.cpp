#include <fmt/format.h>

#include "report/section.hpp"

namespace perwatt::report {
namespace {

/// One row of the table, and its bar.
struct Quantity {
  std::string part;
  std::string noun;
  std::string (*amount)(Number);
  bool is_per_work = false;
};

void add_change(const Field& one, const Quantity& quantity, Table& table, Chart& chart) {
  if (one.is_null()) return;
  const auto& [part, noun, amount, is_per_work] = quantity;
  const auto ends = one["ratio_interval"].numbers();
  const bool has_interval = ends.size() == 2;
  table.rows.push_back({part, noun + (is_per_work ? " per unit of work" : ""), amount(one["a"]),
                        amount(one["b"]), change(one["ratio"]),
                        has_interval ? change(ends[0]) + " to " + change(ends[1]) : "",
                        has_interval && !one["detectable"].flag() ? "not detectable" : ""});
  if (!one["ratio"].maybe()) return;
  chart.add_bar(part, noun, percent_points(one["ratio"]));
  if (!has_interval) return;
  Point& bar = chart.series_named(noun, Look::bars).points.back();
  bar.low = percent_points(ends[0]);
  bar.high = percent_points(ends[1]);
  chart.caption =
      "Whiskers are 95% intervals. A change whose whisker crosses zero is not detectable.";
}

std::string side_text(const Field& side) {
  return fmt::format("{} ({}{})", side["file"].text(), counted(side["runs"], "run"),
                     side["simulated"].flag() ? ", simulated" : "");
}

Section compare_section(const Source& source) {
  Table table{
      "Differences", {"Part", "Quantity", "A", "B", "Change", "95% interval", "Remark"}, "llrrrrl"};
  Chart chart = bar_chart("From A to B", "Part", "Change", "%");
  const auto number = [](Number value) { return plain(value); };
  const std::string unit = source.optional("metric_unit").text();
  add_change(source.optional("metric"), {"whole run", unit.empty() ? "Metric" : unit, number},
             table, chart);
  add_change(source.optional("metric_yield"),
             {"whole run", source.optional("metric_yield_unit").text(), number}, table, chart);
  for (const Field& difference : source["differences"].items()) {
    const std::string part =
        difference["region"].is_null() ? "whole run" : difference["region"].text();
    const bool is_per_work = difference["per_work"].flag();
    add_change(difference["time_s"], {part, "Time", seconds, is_per_work}, table, chart);
    add_change(difference["energy_j"], {part, "Energy", joules, is_per_work}, table, chart);
  }
  Section section{
      .title = "Comparison",
      .conclusion = source["verdict"].text(),
      .prints_conclusion = true,
      .facts = {{"A", side_text(source["a"])},
                command_fact("Command of A", source["a"].optional("command_line").text()),
                {"B", side_text(source["b"])},
                command_fact("Command of B", source["b"].optional("command_line").text())},
      .charts = {chart},
      .tables = {table},
      .warnings = source["warnings"].texts()};
  if (source["a"]["simulated"].flag() || source["b"]["simulated"].flag())
    section.bases = {{"simulated", "A or B ran with stand-ins for its sensors and controls."}};
  return section;
}

const Registration<Reporter> compare_reporter{
    {"compare", Weight::decision, for_each_source<compare_section>}};

}  // namespace
}  // namespace perwatt::report
