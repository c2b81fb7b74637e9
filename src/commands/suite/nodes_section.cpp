#include <map>

#include "commands/suite/section.hpp"
#include "core/statistics.hpp"
#include "report/measurement_parts.hpp"

namespace perwatt::report {
namespace {

/// Each device's score in each workload, as a change from the median of its model.
Chart node_spread(const Entries& results, const char* key, const std::string& quantity) {
  const auto like_of = [](const Entry& result) {
    return listed({result["workload"].text(), result["size"].text(), result["device"].text()});
  };
  std::map<std::string, std::vector<double>> scores;
  for (const Entry& result : results) {
    if (result.score(key)) scores[like_of(result)].push_back(*result.score(key));
  }
  std::map<std::string, Number> typical;
  for (const auto& [like, values] : scores) {
    if (values.size() > 1) typical[like] = median(values);
  }
  Chart chart{quantity + " by node", {"Node"}, {"Against the median", "%"}};
  for (const Entry& result : results) {
    const Number ratio = quotient(result.score(key), typical[like_of(result)]);
    if (!ratio) continue;
    chart.series_named(result["workload"].text() + ", " + result["backend"].text(), Look::dots)
        .points.push_back({chart.x.place_of(node_name(result)), percent_points(ratio)});
  }
  return chart;
}

/// Each node's Gflop/s in each workload, summed over its devices.
Table node_rates(const Entries& nodes, const Entries& results) {
  std::vector<std::string> workloads;
  std::map<std::pair<std::string, std::string>, Number> sums;
  for (const Entry& result : results) {
    add_once(workloads, result["workload"].text());
    Number& sum = sums.try_emplace({node_name(result), result["workload"].text()}, 0).first->second;
    sum = sum && result.score("gflops") ? *sum + *result.score("gflops") : Number{};
  }
  Table table{"Gflop/s by node", {"Node", "Idle power"}, "lr" + std::string(workloads.size(), 'r')};
  table.header.insert(table.header.end(), workloads.begin(), workloads.end());
  for (const Entry& node : nodes) {
    Row& row = table.rows.emplace_back(Row{node_name(node, "name"), watts(node["idle_power_w"])});
    for (const std::string& workload : workloads) row.push_back(plain(sums[{row[0], workload}]));
  }
  return table;
}

}  // namespace

std::string node_name(const Entry& entry, const char* key) {
  const std::string node = entry[key].text();
  return entry.source.name.starts_with(entry.source.host()) ? node : entry.label(node);
}

void add_suite_nodes(const Entries& nodes, const Entries& results, Section& section) {
  Table findings{"Findings", {"Node", "Finding"}, "ll"};
  std::vector<NodeValue> idle;
  for (const Entry& node : nodes) {
    const std::string name = node_name(node, "name");
    idle.push_back({name, node["idle_power_w"].maybe()});
    for (const std::string& finding : node["findings"].texts())
      findings.rows.push_back({name, finding});
  }
  section.summary = std::move(findings);
  if (nodes.size() < 2) return;
  section.tables.push_back(node_rates(nodes, results));
  section.add_charts({node_spread(results, "gflops", "Rate"),
                      node_spread(results, "gflops_per_w", "Efficiency"),
                      node_chart("Idle power by node", {"Power", "W"}, idle)});
}

}  // namespace perwatt::report
