#include "results/measurement_json.hpp"
#include "results/node_warnings.hpp"
#include "results/result_json.hpp"
#include "results/suite.hpp"

namespace perwatt {
namespace {

Json device_entry(const SuiteNode& node, const SuiteDevice& device) {
  return {{"node", node.name},
          {"backend", device.backend},
          {"device", device.model},
          {"gpu", device.is_gpu() ? Json(device.index) : Json{}}};
}

Json score_entry(const SuiteNode& node, const SuiteScore& score) {
  Json entry = device_entry(node, score.device);
  entry.update(Json{{"workload", score.workload},
                    {"size", score.size},
                    {"precision", score.precision},
                    {"verified", score.failure.empty()},
                    {"failure", encode(score.failure)},
                    {"time_s", encode(score.time)},
                    {"energy_j", encode(score.energy)},
                    {"energy_covers", encode(score.covers)},
                    {"gflops", encode(score.gflops)},
                    {"gflops_per_w", encode(score.gflops_per_w())},
                    {"flops_per_byte", encode(score.flops_per_byte)}});
  return entry;
}

Json step_entry(const Suite& suite, const SettingStep& step) {
  Json workloads = Json::array();
  for (std::size_t node = 0; node < step.loads.size(); ++node) {
    for (const JointLoad& load : step.loads[node]) {
      for (const SuiteScore& score : load.scores)
        workloads.push_back(score_entry(suite.nodes[node], score));
    }
  }
  return {{"setting", encode(step.setting)},
          {"energy_ratio", encode(step.energy_ratio)},
          {"worst_slowdown", encode(step.worst_slowdown)},
          {"steady", step.is_steady()},
          {"failure", encode(step.failure)},
          {"workloads", workloads}};
}

Json search_entries(const Suite& suite, const DefaultSearch& search) {
  Json sweep = Json::array();
  for (const SettingStep& step : search.steps) sweep.push_back(step_entry(suite, step));
  const auto& confirmed = search.confirmed_energy_ratio;
  return {{"max_slowdown", encode(search.max_slowdown)},
          {"base_power_w", encode(search.base_power)},
          {"outcome", outcome_name(search.outcome)},
          {"recommended",
           search.recommended ? encode(search.steps[*search.recommended].setting) : Json{}},
          {"confirmed_energy_ratio", confirmed ? Json(confirmed->estimate) : Json{}},
          {"confirmed_energy_interval", encode(confirmed)},
          {"confirmed_slowdown", encode(search.confirmed_slowdown)},
          {"sweep", sweep}};
}

}  // namespace

std::string result_json(const Machine& machine, const Suite& suite) {
  Json body{
      {"conclusion", suite.conclusion}, {"finished", suite.is_finished}, {"scale", suite.scale}};
  for (const char* list : {"warnings", "nodes", "devices", "results"}) body[list] = Json::array();
  NodeWarnings warnings;
  for (const SuiteNode& node : suite.nodes) {
    for (const std::string& warning : node.warnings) warnings.add(node.name, warning);
  }
  body["warnings"] = warnings.sentences(suite.nodes.size());
  for (const SuiteNode& node : suite.nodes) {
    body["nodes"].push_back({{"name", node.name},
                             {"idle_power_w", encode(node.idle_power)},
                             {"energy_covers", encode(node.covers)},
                             {"why_no_energy", encode(node.why_no_energy)},
                             {"findings", node.findings}});
    for (const SuiteDevice& device : node.devices) {
      body["devices"].push_back(device_entry(node, device));
      body["devices"].back().update(
          Json{{"fma_peak_gflops", encode(device.fma_peak_gflops)},
               {"memory_bandwidth_gb_s", encode(device.memory_bandwidth_gb_s)}});
    }
    for (const SuiteScore& score : node.scores) body["results"].push_back(score_entry(node, score));
  }
  if (suite.search) body.update(search_entries(suite, *suite.search));
  return document("suite", machine, body);
}

}  // namespace perwatt
