#include "commands/suite/result.hpp"

#include <fmt/format.h>

#include <map>

namespace perwatt {
namespace {

/// One figure of one device, where more is worse.
struct Observation {
  SuiteNode* node;
  std::string subject;
  double value;
};

/// Observations are comparable if they measure the same thing on the same model of device.
using Peers = std::map<std::string, std::vector<Observation>>;

/// The typical value is the median or, if there are only two, the better one.
void note_outliers(const Peers& peers, const char* complaint) {
  for (const auto& [kind, observed] : peers) {
    std::vector<double> values;
    for (const Observation& one : observed) values.push_back(one.value);
    const double typical = values.size() == 2 ? std::ranges::min(values) : median(values);
    const double limit = values.size() == 2 ? outlier_share * typical : outlier_distance(values);
    for (const auto& [node, subject, value] : observed) {
      if (value - typical > limit)
        node->findings.push_back(
            fmt::format(fmt::runtime(complaint), subject, 100 * (value / typical - 1)));
    }
  }
}

std::string equipment(const SuiteNode& node) {
  std::vector<std::string> models;
  for (const SuiteDevice& device : node.devices) models.push_back(device.model);
  return join(models, "; ");
}

/// One tiny run is mostly noise, so without `compares_runs` only the idle power is compared.
void find_outliers(std::vector<SuiteNode>& nodes, bool compares_runs) {
  Peers times, powers;
  std::map<std::string, std::size_t> equipped;
  for (SuiteNode& node : nodes) {
    node.findings.clear();
    ++equipped[equipment(node)];
    if (node.idle_power)
      powers[equipment(node) + node.covers].push_back(
          {&node, "At rest it", node.idle_power->value});
    for (const SuiteScore& score : node.scores) {
      const std::string subject = fmt::format("{} on the {}", score.workload, score.device.label()),
                        kind = score.workload + score.device.model;
      if (!score.failure.empty()) node.findings.push_back(subject + " failed.");
      if (!compares_runs) continue;
      if (score.gflops) times[kind].push_back({&node, subject, 1 / *score.gflops});
      if (score.power())
        powers[kind + score.covers].push_back(
            {&node, "Under " + subject + " it", score.power()->value});
    }
  }
  note_outliers(times, "{} is slow: it takes {:.0f}% longer than is typical.");
  note_outliers(powers, "{} draws {:.0f}% more power than is typical.");
  for (SuiteNode& node : nodes) {
    if (2 * equipped[equipment(node)] < nodes.size())
      node.findings.push_back(
          fmt::format("Its devices are not the usual ones: {}.", equipment(node)));
  }
}

std::string node_sentence(const SuiteNode& node) {
  const SuiteScore* best = nullptr;
  for (const SuiteScore& score : node.scores) {
    if (score.workload == "linpack" && score.gflops > (best != nullptr ? best->gflops : 0))
      best = &score;
  }
  const std::string state =
      node.findings.empty() ? "every workload is verified." : join(node.findings, " ");
  if (best == nullptr)
    return fmt::format("{} has no LINPACK score. {}", node.name, join(node.findings, " "));
  const auto efficiency = best->gflops_per_w();
  const auto& peak = best->device.fma_peak_gflops;
  return fmt::format(
      "{} runs LINPACK at {:.{}f} Gflop/s on its {}{}{}; {}", node.name, *best->gflops,
      best->gflops < 1000 ? 1 : 0, best->device.label(),
      peak ? fmt::format(", {:.0f}% of the FMA peak", 100 * *best->gflops / *peak) : "",
      efficiency ? fmt::format(", for {:.3g} Gflop/s per watt", *efficiency) : "", state);
}

std::string cluster_sentence(const std::vector<SuiteNode>& nodes, bool is_small) {
  constexpr std::size_t most_named = 8;
  std::vector<std::string> names;
  for (const SuiteNode& node : nodes) {
    if (!node.findings.empty()) names.push_back(node.name);
  }
  const std::size_t count = names.size();
  if (count == 0 && is_small) return fmt::format("All {} nodes run every workload.", nodes.size());
  if (count == 0) return fmt::format("All {} nodes pass, and none stands out.", nodes.size());
  names.resize(std::min(count, most_named));
  return fmt::format("{} of {} nodes {} a look: {}{}.", count, nodes.size(),
                     count == 1 ? "needs" : "need", join(names, ", "),
                     count > most_named ? " and more" : "");
}

}  // namespace

void conclude(Suite& suite) {
  find_outliers(suite.nodes, suite.scale != "small");
  if (!suite.is_finished) {
    suite.conclusion = "The suite did not finish; this is what it had measured.";
    return;
  }
  const std::string state = suite.nodes.size() == 1
                                ? node_sentence(suite.nodes[0])
                                : cluster_sentence(suite.nodes, suite.scale == "small");
  suite.conclusion = suite.search ? suite.search->verdict + " " + state : state;
}

}  // namespace perwatt
