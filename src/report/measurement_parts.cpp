#include "report/measurement_parts.hpp"

#include "report/words.hpp"

namespace perwatt::report {

void add_remarks(const Source& source, const Field& measurement, Section& section) {
  for (const std::string& warning : measurement.optional("warnings").texts())
    add_once(section.warnings, warning);
  const Field why = measurement.optional("energy_not_measured");
  section.meterings.push_back({source.host(),
                               measurement["energy_j"].maybe().has_value(),
                               {why.optional("reason").text(), why.optional("remedy").text()}});
}

Number mean_power(const Field& measurement) {
  return quotient(measurement["energy_j"], measurement["time_s"]);
}

std::vector<Fact> energy_facts(const Field& measurement, const std::string& spread) {
  return {figure_fact("Energy", joules(measurement["energy_j"]) + spread,
                      measurement["energy_complete"].flag() ? "" : "incomplete"),
          figure_fact("Mean power", watts(mean_power(measurement)))};
}

Chart node_chart(std::string title, Axis quantity, const std::vector<NodeValue>& nodes) {
  Chart chart =
      bar_chart(std::move(title), "Node", std::move(quantity.name), std::move(quantity.unit));
  chart.series = {{"Like the others", Look::bars, 0}, {"Stands out", Look::bars, 1}};
  for (const auto& [name, value, stands_out] : nodes)
    chart.add_bar(name, chart.series[stands_out ? 1 : 0].name, value);
  return chart;
}

void add_nodes(const Field& measurement, Section& section) {
  const auto nodes = measurement.optional("nodes").items();
  if (nodes.size() < 2) return;
  Table table{"Nodes", {"Node", "Ranks", "Time", "Energy", "Mean power", "Remark"}, "lrrrrl"};
  Table remarkable{"Nodes that stand out", table.header, table.alignment};
  std::vector<NodeValue> powers;
  std::vector<NodeValue> times;
  for (const Field& node : nodes) {
    const std::string name = node["name"].text(), outlier = node["outlier"].text();
    const Number time = node["time_s"].maybe(), energy = node["energy_j"].maybe();
    powers.push_back({name, quotient(energy, time), !outlier.empty()});
    times.push_back({name, time});
    table.rows.push_back({name, std::to_string(node["ranks"].items().size()), seconds(time),
                          joules(energy), watts(quotient(energy, time)),
                          node["finished"].flag() ? outlier : "unfinished"});
    if (!table.rows.back().back().empty()) remarkable.rows.push_back(table.rows.back());
  }
  section.add_charts({node_chart("Mean power by node", {"Power", "W"}, powers),
                      node_chart("Time by node", {"Time", "s"}, times)});
  constexpr std::size_t most_printed = 16;
  if (nodes.size() > most_printed) section.tables.push_back(std::move(remarkable));
  section.tables.push_back(detail(std::move(table), nodes.size() > most_printed));
}

}  // namespace perwatt::report
