#include <fmt/format.h>

#include <algorithm>

#include "commands/green500/power_columns.hpp"
#include "report/section.hpp"

namespace perwatt::report {
namespace {

std::string status_text(const Field& judged) {
  const std::string status = judged["status"].text();
  return status == "fails" ? "FAILS" : replaced(status, "_", " ");
}

/// Adds an overview of the rules, and each level's requirements and evidence as details.
void add_rules(const Source& source, Section& section) {
  const auto levels = source["levels"].items();
  Table overview{"Rules of the " + source["methodology"].text(),
                 {"Rule"},
                 std::string(levels.size() + 2, 'l')};
  Axis names;
  Row overall{"overall"};
  for (const Field& level : levels) {
    const std::string name = "Level " + level["level"].as_written();
    Table table{
        name + ": " + status_text(level), {"Rule", "Status", "Requirement", "Evidence"}, "llll"};
    for (const Field& rule : level["rules"].items()) {
      const Row& row =
          table.rows.emplace_back(Row{rule["name"].text(), status_text(rule),
                                      rule["requirement"].text(), rule["evidence"].text()});
      const auto place = static_cast<std::size_t>(names.place_of(row[0]));
      overview.rows.resize(names.categories.size(), Row(levels.size() + 2, "-"));
      Row& summary = overview.rows[place];
      // The evidence is the first level's, unless another level is the first that lacks some.
      const bool is_first_gap = row[1] == "cannot show" && std::ranges::count(summary, row[1]) == 0;
      if (summary.front() != row[0] || is_first_gap) summary.back() = row[3];
      summary.front() = row[0];
      summary[overall.size()] = row[1];
      if (row[1] == "FAILS")
        section.notes.push_back(fmt::format("{} needs {}. Found: {}.", name, row[2], row[3]));
    }
    overview.header.push_back(name);
    overall.push_back(status_text(level));
    section.tables.push_back(detail(std::move(table)));
  }
  overview.header.emplace_back("Evidence");
  overview.rows.emplace_back(overall).emplace_back();
  section.summary = std::move(overview);
}

/// Draws the whole trace, and also the core phase alone if that is a small part of it.
std::vector<Chart> meter_charts(const Source& source) {
  const Field trace = source.optional("trace");
  const auto times = trace.optional("time_s").numbers();
  if (times.empty()) return {};
  const auto powers = trace["power_w"].maybes(times.size());
  const double length = source["core_time_s"].number();
  Chart all{.title = "Power at the meter",
            .x = {"Time from the start of the core phase", "s", Scale::timeline},
            .y = {"Power", "W", Scale::from_zero},
            .series = {{"Meter", Look::line}},
            .shades = {{"core phase", 0, {{{0}, {length}, 1}}}},
            .is_wide = true};
  for (std::size_t i = 0; i < times.size(); ++i)
    all.series[0].points.push_back({times[i], powers[i]});
  const Number mean = source["measured_power_w"].number();
  all.series.push_back({"Mean of the core phase", Look::guide, 0, {{0, mean}, {length, mean}}});
  if (length > (times.back() - times.front()) / 5) return {all};
  Chart core = all;
  core.title = "Power in the core phase";
  core.shades.clear();
  std::erase_if(core.series[0].points, [&](const Point& p) { return p.x < 0 || p.x > length; });
  return {core, all};
}

Section green500_section(const Source& source) {
  const bool is_provisional = source["provisional"].flag();
  const std::string efficiency = plain(source["gflops_per_w"].number());
  const std::string power = watts(source["core_power_w"].number());
  const std::string nodes = around(
      " on ", listed({whole(source["nodes_measured"]), whole(source["nodes_total"])}, " of "),
      " nodes");
  Section section{
      .title = "Green500",
      .conclusion = fmt::format(
          "The run reached {} Gflop/s per watt, from {} at {}{}.", efficiency,
          plain(source["gflops"].number(), "Gflop/s"), power,
          is_provisional ? "; this is provisional, as the meter's coverage was not stated" : ""),
      .facts = {{"Core phase", source["core_start"].text() + " to " + source["core_end"].text()},
                figure_fact("Time", seconds(source["core_time_s"])),
                {"Readings",
                 fmt::format("{} of {}, {} apart, from {}", whole(source["core_readings"]),
                             source["cumulative_energy"].flag() ? "energy" : "power",
                             seconds(source["reading_interval_s"]),
                             some_names(source["columns"].texts()))},
                {"Rate", plain(source["gflops"].number(), "Gflop/s")},
                detail(Fact{"Measured", watts(source["measured_power_w"]) + nodes},
                       is_provisional && source["interconnect_power_w"].is_null()),
                {"Interconnect", watts(source["interconnect_power_w"])},
                figure_fact("Core power", power),
                figure_fact("Job power", watts(source["job_power_w"])),
                figure_fact("Efficiency", efficiency + " Gflop/s per watt",
                            is_provisional ? "provisional" : "")},
      .charts = meter_charts(source),
      .notes = source["notes"].texts(),
      .warnings = source["warnings"].texts()};
  if (is_provisional)
    section.notes.emplace_back(
        "Say what the meter covers, with --nodes-measured and --nodes-total.");
  add_rules(source, section);
  return section;
}

const Registration<Reporter> green500_reporter{
    {"green500", Weight::decision, for_each_source<green500_section>}};

}  // namespace
}  // namespace perwatt::report
