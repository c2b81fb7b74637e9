#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "core/text.hpp"
#include "report/figures.hpp"
#include "report/plot.hpp"
#include "report/table.hpp"
#include "report/terminal_text.hpp"

namespace perwatt {
namespace {

template <class Unit>
std::string with_interval(Unit value, const std::optional<Interval>& interval) {
  return figure(value) +
         (interval ? " ± " + figure(Unit{interval->high - interval->estimate}) : "");
}

/// All of a few nodes; of many, those that stand out.
std::string node_table(const Measurement& measurement) {
  constexpr std::size_t few = 16;
  if (measurement.nodes.empty()) return "";
  std::vector<Row> rows{{"node", "ranks", "time", "energy", "power"}};
  for (const NodeResult& node : measurement.nodes) {
    if (measurement.nodes.size() > few && node.outlier.empty() && node.energy && node.is_finished)
      continue;
    rows.push_back({node.name, std::to_string(node.ranks.size()), figure(node.time),
                    node.energy ? figure(*node.energy) : "-",
                    node.energy ? figure(*node.energy / node.time) : "-",
                    node.is_finished ? node.outlier : "unfinished"});
  }
  const auto others = measurement.nodes.size() + 1 - rows.size();
  return "\n" + (rows.size() > 1 ? table(rows, "lrrrrl") : "") +
         (others == 0 ? "" : fmt::format("  {} nodes do not stand out.\n", others));
}

std::string gauge_table(const Measurement& measurement) {
  if (measurement.gauges.empty()) return "";
  std::vector<Row> rows{{"reading", "mean", "lowest", "highest"}};
  for (const GaugeResult& gauge : measurement.gauges) {
    rows.push_back({reading_name(gauge.name), figure(gauge.mean), figure(gauge.lowest),
                    figure(gauge.highest)});
  }
  return "\n" + table(rows, "lrrr");
}

std::string sensor_table(const Measurement& measurement) {
  if (measurement.sensors.empty() || (measurement.sensors.size() == 1 && measurement.energy))
    return "";
  std::vector<Row> rows{{"sensor", "energy", "power"}};
  for (const SensorResult& sensor : measurement.sensors) {
    rows.push_back({sensor.name, sensor.energy ? figure(*sensor.energy) : "-",
                    sensor.energy ? figure(*sensor.energy / measurement.time) : "-",
                    !sensor.counted ? "not counted: " + sensor.note
                    : sensor.shared ? "shared"
                                    : ""});
  }
  return "\n" + table(rows, "lrrl");
}

std::string region_table(const Measurement& measurement) {
  if (measurement.regions.empty()) return "";
  const auto has_efficiency = [](const RegionResult& region) {
    return region.work && region.energy > Joules{};
  };
  std::vector<Row> rows{{"region", "calls", "time", measurement.energy ? "energy" : "",
                         std::ranges::any_of(measurement.regions, has_efficiency) ? "work/J" : ""}};
  for (const RegionResult& region : measurement.regions) {
    rows.push_back(
        {(region.parent.empty() ? "" : "  ") + region.name, std::to_string(region.calls),
         figure(region.time), region.energy ? figure(*region.energy) : "",
         has_efficiency(region) ? figure_in_words(*region.work / region.energy->value) : "",
         region.energy && !region.resolved ? "unresolved: calls too short" : ""});
  }
  return "\n" + table(rows, "lrrrrl");
}

}  // namespace

std::vector<Row> energy_rows(const Measurement& measurement,
                             const std::optional<Interval>& interval) {
  if (!measurement.energy) {
    return {{"energy", "not measured. " + measurement.why_no_energy.reason},
            {"", measurement.why_no_energy.remedy}};
  }
  return {{"energy", with_interval(*measurement.energy, interval) +
                         (measurement.complete ? "" : ", incomplete")},
          {"power", figure(*measurement.energy / measurement.time)},
          {"covers", coverage_text(measurement.covers, measurement.omits)}};
}

std::string coverage_text(const std::string& covers, const std::string& omits) {
  return omits.empty() ? covers : fmt::format("{}; not {}", covers, omits);
}

std::string warning_lines(const std::vector<std::string>& warnings) {
  std::string text;
  for (const auto& warning : warnings) text += "Warning: " + printable(warning) + "\n";
  return text;
}

std::string one_line_text(const Measurement& measurement) {
  if (!measurement.energy)
    return fmt::format("perwatt: {}; energy is not measured.\n", figure(measurement.time));
  return fmt::format("perwatt: {}, {}{} ({}).\n", figure(measurement.time),
                     figure(*measurement.energy), measurement.complete ? "" : ", incomplete",
                     printable(measurement.covers));
}

std::vector<Row> metric_rows(const SeriesSummary& summary) {
  if (!summary.metric) return {};
  const auto& interval = summary.metric_interval;
  const std::string spread = interval ? " ± " + figure(interval->high - interval->estimate) : "";
  std::vector<Row> rows{
      {"metric", figure(summary.metric->rate) + spread + " " + summary.metric->unit}};
  if (summary.yield) rows.push_back({"", figure(summary.yield->value) + " " + summary.yield->unit});
  return rows;
}

std::string terminal_text(const RunSeries& series, bool has_plot) {
  const SeriesSummary summary = summarize(series.runs);
  std::vector<Row> rows{{"command", shell_words(series.command)}};
  for (const Phase& phase : series.phases) {
    rows.push_back({rows.size() == 1 ? "setting" : "",
                    fmt::format("{} in region {}", describe(phase.setting), phase.region)});
  }
  if (!series.setting.empty()) {
    rows.push_back({rows.size() == 1 ? "setting" : "",
                    describe(series.setting) + (series.phases.empty() ? "" : " elsewhere")});
  }
  if (const Run& last = series.runs.back(); last.switches > 0) {
    rows.push_back(
        {"switches", fmt::format("{}, of up to {} each", last.switches, figure(last.switch_time))});
  }
  if (summary.runs > 1) {
    rows.push_back({"runs", fmt::format("{} (means with 95% confidence intervals)", summary.runs)});
  }
  if (!series.is_finished || !series.runs.back().is_finished) {
    rows.push_back({"unfinished", series.runs.size() > 1 ? "only whole runs are in the means"
                                                         : "the figures are of a part of the run"});
  } else if (const int status = series.runs.back().exit_status.code; status != 0) {
    const auto which = fmt::format(" in run {}, which is left out", series.runs.size());
    const auto signal = series.runs.back().exit_status.signal;
    const char* name = signal ? ::sigabbrev_np(*signal) : nullptr;
    rows.push_back({"exit status", std::to_string(status) +
                                       (name != nullptr ? fmt::format(" (SIG{})", name) : "") +
                                       (series.runs.size() > 1 ? which : "")});
  }
  rows.push_back({"time", with_interval(summary.mean.time, summary.time_s)});
  std::ranges::move(energy_rows(summary.mean, summary.energy_j), std::back_inserter(rows));
  std::ranges::move(metric_rows(summary), std::back_inserter(rows));
  const Measurement& mean = summary.mean;
  const std::string details =
      mean.nodes.empty() ? sensor_table(mean) + gauge_table(mean) : node_table(mean);
  return "\n" + table(rows, "ll") + (has_plot ? trace_plot(mean.trace) : "") + details +
         region_table(mean) + warning_lines(mean.warnings);
}

}  // namespace perwatt
