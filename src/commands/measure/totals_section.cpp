#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "commands/measure/section.hpp"
#include "report/measurement_parts.hpp"

namespace perwatt::report {
namespace {

/// With more results, the page would take long to open, and nobody would read it through.
constexpr std::size_t most_detailed = 8;
constexpr std::size_t most_warnings = 8;

/// The time and energy of every run, whether it ended well or not.
struct Cost {
  double time = 0;
  Number energy;
  bool is_complete = true;

  void add(const Source& source) {
    auto runs = source["runs"].items();
    if (runs.size() < 2) runs = {source.root};
    for (const Field& run : runs) {
      time += run["time_s"].number();
      if (const Number own = run["energy_j"].maybe()) energy = energy.value_or(0) + *own;
      is_complete = is_complete && run["energy_j"].maybe() && source["energy_complete"].flag();
    }
  }

  [[nodiscard]] std::string energy_text() const {
    return around(is_complete ? "" : "at least ", joules(energy));
  }
};

Chart result_chart(const Sources& sources, const std::string& quantity, const std::string& unit) {
  Chart chart = bar_chart(quantity, "Result", quantity, unit);
  chart.series = {{quantity, Look::bars, 0}, {"Stopped or failed", Look::bars, 1}};
  const std::string key = lower_case(quantity), ending = "_" + lower_case(unit);
  for (const Source& source : sources) {
    const Number value = source[key + ending].maybe();
    Series& bars = chart.series[mishap_of(source).empty() ? 0 : 1];
    chart.add_bar(source.name, bars.name, value);
    const Number half = half_width(source[fmt::format("{}_interval{}", key, ending)]);
    if (!value || !half) continue;
    bars.points.back().low = *value - *half;
    bars.points.back().high = *value + *half;
    chart.caption = "Whiskers are 95% confidence intervals.";
  }
  return chart;
}

/// Such as "from 1 s (a) to 2 s (b)"; empty for fewer than two bars.
std::string bar_range(const Chart& chart, std::string (*text)(Number)) {
  if (chart.size() < 2) return "";
  std::vector<Point> bars = chart.series[0].points;
  bars.insert(bars.end(), chart.series[1].points.begin(), chart.series[1].points.end());
  const auto [least, most] = std::ranges::minmax(bars, {}, &Point::y);
  const auto name = [&](const Point& bar) {
    return chart.x.categories[static_cast<std::size_t>(bar.x)];
  };
  return fmt::format("from {} ({}) to {} ({})", text(least.y), name(least), text(most.y),
                     name(most));
}

/// The totals of the results that share a text, if they do not all share one.
Table totals_by(const std::string& heading, const Sources& sources,
                const std::function<std::string(const Source&)>& text_of) {
  std::map<std::string, std::pair<int, Cost>> groups;
  for (const Source& source : sources) {
    auto& [count, cost] = groups[text_of(source)];
    ++count;
    cost.add(source);
  }
  Table table{"Totals by " + lower_case(heading), {heading, "Results", "Time", "Energy"}, "lrrr"};
  for (const auto& [text, group] : groups) {
    const auto& [count, cost] = group;
    table.rows.push_back({text.empty() ? "not stated" : text, std::to_string(count),
                          seconds(cost.time), cost.energy_text()});
  }
  if (table.rows.size() == 1) table.rows.clear();
  return table;
}

std::vector<Table> measurement_tables(const Sources& sources) {
  Table table{
      "Measurements",
      {"Result", "Job", "Command", "Setting", "Runs", "Time", "Energy", "Mean power", "Remark"},
      "llllrrrrl"};
  for (const Source& source : sources) {
    table.rows.push_back({source.name, job_text(source), short_command(source["argv"]),
                          setting_text(source["setting"]),
                          std::to_string(source["runs"].items().size()),
                          seconds(source["time_s"].maybe()), joules(source["energy_j"].maybe()),
                          watts(mean_power(source.root)), mishap_of(source)});
  }
  const auto of_job = [](const char* key) {
    return [key](const Source& source) { return source.optional("job").optional(key).text(); };
  };
  return {table, totals_by("User", sources, of_job("user")),
          totals_by("Account", sources, of_job("account")),
          totals_by("Hardware covered", sources, [](const Source& s) { return coverage(s.root); })};
}

Section measurements_section(const Sources& sources) {
  Cost all, stopped;
  std::size_t mishaps = 0;
  std::vector<std::string> coverages;
  for (const Source& source : sources) {
    all.add(source);
    if (source["energy_j"].maybe()) add_once(coverages, coverage(source.root));
    if (mishap_of(source).empty()) continue;
    stopped.add(source);
    ++mishaps;
  }
  const Chart time = result_chart(sources, "Time", "s");
  const Chart energy = result_chart(sources, "Energy", "J");
  const std::string share =
      stopped.energy ? around("", percent(quotient(stopped.energy, all.energy)), " of the energy")
                     : around("", percent(quotient(stopped.time, all.time)), " of the time");
  Section section{
      .title = "Measurements side by side",
      .conclusion = fmt::format("{} measurements took {}{} in all{}.", sources.size(),
                                seconds(all.time), around(" and ", all.energy_text()),
                                mishaps == 0 ? around(", each ", bar_range(time, seconds))
                                             : fmt::format("; {} stopped or failed{}", mishaps,
                                                           around(", with ", share))),
      .facts = {figure_fact("Time in all", seconds(all.time)),
                figure_fact("Energy in all", all.energy_text()),
                {"Time of a run", bar_range(time, seconds)},
                {"Energy of a run", coverages.size() == 1 ? bar_range(energy, joules) : ""},
                {"Energy covers", coverages.size() == 1 ? coverages[0] : ""}},
      .charts = {time, energy},
      .tables = measurement_tables(sources)};
  if (coverages.size() > 1) {
    section.warnings.emplace_back(
        "The energies cover different hardware, so they cannot all be compared. A table below has "
        "the total for each kind.");
  }
  return section;
}

/// What the results without a section of their own would have warned of there.
void add_remarks_of_the_rest(const Sources& rest, Section& summary) {
  std::map<std::string, std::vector<std::string>> names_by_warning;
  for (const Source& source : rest) {
    Section own;
    add_remarks(source, source.root, own);
    summary.meterings.push_back(own.meterings[0]);
    for (const std::string& warning : own.warnings)
      names_by_warning[warning].push_back(source.name);
  }
  std::vector<std::pair<std::string, std::vector<std::string>>> warnings{names_by_warning.begin(),
                                                                         names_by_warning.end()};
  std::ranges::stable_sort(warnings, std::greater{},
                           [](const auto& one) { return one.second.size(); });
  Table table{"Further warnings", {"Results", "Warning"}, "ll"};
  for (const auto& [warning, names] : warnings) {
    const std::string where =
        names[0] + (names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : "");
    if (summary.warnings.size() < most_warnings) {
      summary.warnings.push_back(fmt::format("{}: {}", where, warning));
    } else {
      table.rows.push_back({where, warning});
    }
  }
  summary.tables.push_back(std::move(table));
}

std::vector<Section> measure_sections(const Sources& sources) {
  if (sources.size() == 1) return for_each_source<measure_section>(sources);
  Section summary = for_all_sources<measurements_section>(sources)[0];
  Sources detailed = sources;
  if (detailed.size() > most_detailed) {
    std::ranges::stable_sort(detailed, std::greater{}, [](const Source& source) {
      return std::pair{source["energy_j"].maybe(), source["time_s"].number()};
    });
    add_remarks_of_the_rest({detailed.begin() + most_detailed, detailed.end()}, summary);
    detailed.erase(detailed.begin() + most_detailed, detailed.end());
    summary.facts.push_back(
        {"In detail",
         fmt::format("The {} largest. For another, make a report of its file.", most_detailed)});
  }
  auto sections = for_each_source<measure_section>(detailed);
  sections.insert(sections.begin(), std::move(summary));
  return sections;
}

const Registration<Reporter> measure_reporter{{"measure", Weight::run, measure_sections}};

}  // namespace
}  // namespace perwatt::report
