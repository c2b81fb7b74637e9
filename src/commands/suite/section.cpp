#include "commands/suite/section.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/statistics.hpp"

namespace perwatt::report {
namespace {

Table devices_table(const Entries& devices) {
  Table table{"Devices",
              {"Node", "Back end", "GPU", "Device", "FP64 FMA peak, Gflop/s", "Memory, GB/s"},
              "llllrr"};
  for (const Entry& device : devices) {
    table.rows.push_back({node_name(device), device["backend"].text(), device["gpu"].as_written(),
                          device["device"].text(), plain(device["fma_peak_gflops"]),
                          plain(device["memory_bandwidth_gb_s"])});
  }
  return table;
}

Table suite_table(const Entries& results, std::size_t nodes) {
  Table table = workload_table("Workloads", {"GPU", "Workload", "Size", "Precision"}, "llll");
  table.header[0] = "Node";
  for (Entry result : results) {
    result.source.name = nodes > 1 ? node_name(result) : "";
    add_row(result,
            {result["gpu"].as_written(), result["workload"].text(), result["size"].text(),
             result["precision"].text()},
            table);
  }
  return table;
}

/// The median over the devices of each model in each file.
Chart workload_bars(const Entries& results, const char* key, Chart chart) {
  std::map<std::pair<double, std::string>, std::vector<double>> scores;
  for (const Entry& result : results) {
    // A model gets its series even without a score, so that it has one colour in every chart.
    const std::string model =
        chart.series_named(result.label(result["device"].text()), Look::bars).name;
    if (result.score(key))
      scores[{chart.x.place_of(result["workload"].text()), model}].push_back(*result.score(key));
  }
  for (const auto& [bar, values] : scores) {
    chart.series_named(bar.second, Look::bars).points.push_back({bar.first, median(values)});
    if (values.size() > 1) chart.caption = "Medians over the devices of a model.";
  }
  return chart;
}

std::string suites_sentence(const Sources& sources, Entries results) {
  std::erase_if(results,
                [](const Entry& result) { return result["workload"].text() != "linpack"; });
  const Entry* fastest = best_of(results, "gflops");
  const Entry* most_efficient = best_of(results, "gflops_per_w");
  if (fastest == nullptr)
    return fmt::format("None of {} suites has a LINPACK score.", sources.size());
  return fmt::format(
      "Of {} suites, {} has the fastest LINPACK, at {}{}.", sources.size(), node_name(*fastest),
      plain(fastest->score("gflops"), "Gflop/s"),
      most_efficient == nullptr
          ? ""
          : fmt::format(", and {} the most efficient, at {}", node_name(*most_efficient),
                        plain(most_efficient->score("gflops_per_w"), "Gflop/s per watt")));
}

/// Each node says why it has no energy, and its workloads do not.
std::vector<Metering> node_meterings(const Entries& nodes, const Entries& results) {
  std::vector<Metering> meterings;
  for (const Entry& node : nodes) {
    meterings.push_back({node["name"].text(),
                         node["idle_power_w"].maybe().has_value(),
                         {node["why_no_energy"].text()}});
  }
  for (const Entry& result : results) {
    if (result["verified"].flag())
      meterings.push_back({result["node"].text(), result["energy_j"].maybe().has_value()});
  }
  return meterings;
}

void add_caveats(const Source& source, Section& section) {
  const auto warn = [&](const std::string& warning) {
    add_once(section.warnings, listed({source.name, warning}, ": "));
  };
  if (!source["finished"].flag()) warn("The suite did not finish.");
  if (source["scale"].text() == "small")
    add_once(section.notes,
             listed({source.name, "The sizes are tiny, so the rates say little."}, ": "));
  for (const std::string& warning : source["warnings"].texts()) warn(warning);
}

/// Nodes that need a look come first, and then advice. Otherwise several suites are compared.
const Source* leading_suite(const Sources& sources) {
  for (const Source& source : sources) {
    for (const Field& node : source["nodes"].items()) {
      if (!node["findings"].texts().empty()) return &source;
    }
  }
  for (const Source& source : sources) {
    if (sources.size() == 1 || !source.optional("sweep").items().empty()) return &source;
  }
  return nullptr;
}

/// A suite's conclusion may go on after the sentence that makes the headline.
void add_suite_conclusions(const Sources& sources, const Entries& results, Section& section) {
  const Source* leader = leading_suite(sources);
  for (const Source& source : sources) {
    const std::string all = source["conclusion"].text();
    if (&source != leader) {
      section.facts.push_back({source.name, all});
      continue;
    }
    const std::size_t end = std::min(all.find(". "), all.size() - 1) + 1;
    section.conclusion = all.empty() ? "The suite did not finish." : all.substr(0, end);
    section.facts.insert(section.facts.begin(),
                         detail(Fact{"Also", std::string{trim(all.substr(end))}}));
  }
  if (leader == nullptr) section.conclusion = suites_sentence(sources, results);
}

Section suite_section(const Sources& sources) {
  const Entries results = entries_of(sources), devices = entries_of(sources, "devices");
  const Entries nodes = entries_of(sources, "nodes");
  Section section{.title = "Suite"};
  for (const Source& source : sources) {
    add_caveats(source, section);
    add_default_setting(source, section);
  }
  if (devices.size() == 1) {
    section.add_facts(
        {device_fact(devices[0]),
         figure_fact("FP64 FMA peak", plain(devices[0]["fma_peak_gflops"], "Gflop/s")),
         figure_fact("Memory", plain(devices[0]["memory_bandwidth_gb_s"], "GB/s"))});
  }
  if (nodes.size() == 1)
    section.facts.push_back(figure_fact("Idle power", watts(nodes[0]["idle_power_w"])));
  add_suite_nodes(nodes, results, section);
  section.add_charts({roofline(devices, results),
                      workload_bars(results, "gflops",
                                    bar_chart("Rate by workload", "Workload", "Rate", "Gflop/s")),
                      workload_bars(results, "gflops_per_w",
                                    bar_chart("Efficiency by workload", "Workload", "Efficiency",
                                              "Gflop/s per W"))});
  section.tables.insert(section.tables.end(),
                        {detail(suite_table(results, nodes.size()), nodes.size() > 1),
                         detail(devices_table(devices), devices.size() == 1 || nodes.size() > 1)});
  conclude(results, "", section);
  section.meterings = node_meterings(nodes, results);
  add_suite_conclusions(sources, results, section);
  return section;
}

const Registration<Reporter> suite_reporter{
    {"suite", Weight::machine, for_all_sources<suite_section>, true}};

}  // namespace
}  // namespace perwatt::report
