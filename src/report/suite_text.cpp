#include "report/suite_text.hpp"

#include <fmt/format.h>

#include "report/figures.hpp"
#include "report/table.hpp"

namespace perwatt {
namespace {

template <class Value>
std::string figure_or_dash(const std::optional<Value>& value) {
  return value ? figure(*value) : "-";
}

std::string device_text(const SuiteNode& node, const SuiteDevice& device) {
  std::vector<Row> rows{{"workload", "size", "Gflop/s"}};
  if (node.idle_power) rows[0].insert(rows[0].end(), {"power", "Gflop/s per watt"});
  std::string failures;
  for (const SuiteScore& score : node.scores) {
    if (score.device.label() != device.label()) continue;
    if (!score.failure.empty())
      failures += printable(fmt::format("  {} failed. {}", score.workload, score.failure)) + "\n";
    rows.push_back({score.workload, score.size + (score.precision == "single" ? ", single" : ""),
                    score.gflops ? figure(*score.gflops) : "FAILED"});
    if (node.idle_power)
      rows.back().insert(rows.back().end(),
                         {figure_or_dash(score.power()), figure_or_dash(score.gflops_per_w())});
  }
  return fmt::format("{}: {}; FMA peak {} Gflop/s, memory {} GB/s\n{}{}", device.label(),
                     printable(device.model), figure_or_dash(device.fma_peak_gflops),
                     figure_or_dash(device.memory_bandwidth_gb_s), table(rows, "llrrr"), failures);
}

std::string one_node_text(const SuiteNode& node) {
  std::string text;
  for (const SuiteDevice& device : node.devices) text += device_text(node, device);
  return text + (node.idle_power ? fmt::format("Idle power: {} ({})\n", figure(*node.idle_power),
                                               printable(node.covers))
                                 : fmt::format("Energy is not measured. {}\n", node.why_no_energy));
}

/// Each node's Gflop/s, summed over its devices.
std::string many_nodes_text(const std::vector<SuiteNode>& nodes) {
  std::vector<std::string> workloads, notes;
  for (const SuiteScore& score : nodes[0].scores) add_once(workloads, score.workload);
  std::vector<Row> rows{workloads};
  rows[0].insert(rows[0].begin(), "Gflop/s on");
  rows[0].emplace_back("idle power");
  for (const SuiteNode& node : nodes) {
    Row& row = rows.emplace_back(Row{printable(node.name)});
    for (const std::string& workload : workloads) {
      std::optional<double> sum = 0;
      for (const SuiteScore& score : node.scores) {
        if (score.workload == workload)
          sum = sum && score.gflops ? std::optional{*sum + *score.gflops} : std::nullopt;
      }
      row.push_back(sum ? figure(*sum) : "FAILED");
    }
    row.push_back(figure_or_dash(node.idle_power));
    for (const std::string& finding : node.findings)
      notes.push_back(printable(node.name + ": " + finding) + "\n");
  }
  const auto unmetered =
      std::ranges::find_if(nodes, [](const SuiteNode& node) { return !node.idle_power; });
  if (unmetered != nodes.end())
    notes.push_back(fmt::format("Where there is no power, energy is not measured. {}\n",
                                unmetered->why_no_energy));
  return table(rows, "l" + std::string(workloads.size() + 1, 'r')) + join(notes, "");
}

std::string search_text(const DefaultSearch& search) {
  std::vector<Row> rows{{"setting", "energy", "worst slowdown"}};
  for (const SettingStep& step : search.steps) {
    if (!step.failure.empty()) {
      rows.push_back({describe(step.setting), "-", "-", printable(step.failure)});
      continue;
    }
    rows.push_back({describe(step.setting), percent_change(*step.energy_ratio),
                    percent_change(1 + *step.worst_slowdown),
                    step.is_steady() ? "" : "temperature not known to be steady"});
  }
  return "\nAll devices together:\n" + table(rows, "lrrl");
}

}  // namespace

std::string terminal_text(const Suite& suite) {
  return (suite.nodes.size() == 1 ? one_node_text(suite.nodes[0]) : many_nodes_text(suite.nodes)) +
         (suite.search && !suite.search->steps.empty() ? search_text(*suite.search) : "") +
         (suite.scale == "small"
              ? "The sizes are tiny, so the rates say little and are not compared.\n"
              : "") +
         "\n" + printable(suite.conclusion) + "\n";
}

}  // namespace perwatt
