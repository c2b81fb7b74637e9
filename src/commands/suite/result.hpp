#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "core/statistics.hpp"
#include "results/json.hpp"
#include "results/measurement.hpp"
#include "tune/tuning.hpp"

namespace perwatt {

/// All of a job's CPUs on one node, or one GPU.
struct SuiteDevice {
  std::string backend;
  /// A GPU's number among those of its node.
  int index = 0;
  std::string model;
  std::optional<double> fma_peak_gflops;
  std::optional<double> memory_bandwidth_gb_s;
  std::string node;

  [[nodiscard]] bool is_gpu() const { return backend != "cpu"; }
  [[nodiscard]] std::string label() const {
    return is_gpu() ? "GPU " + std::to_string(index) : "CPU";
  }

  void fields(auto& field) {
    field("node", node);
    field("backend", backend);
    field("device", model);
    field("gpu", is_gpu() ? std::optional{index} : std::nullopt,
          [&](std::optional<int> gpu) { index = gpu.value_or(0); });
    field("fma_peak_gflops", fma_peak_gflops);
    field("memory_bandwidth_gb_s", memory_bandwidth_gb_s);
  }
};

/// One workload on one device. Without a `failure` it is verified.
struct SuiteScore {
  std::string workload;
  SuiteDevice device;
  std::string size;
  std::string precision;
  std::optional<Seconds> time;
  std::optional<Joules> energy;
  std::optional<double> gflops;
  /// The arithmetic intensity, if the inputs were read once and the results written once.
  std::optional<double> flops_per_byte;
  std::string covers;
  std::string failure;

  [[nodiscard]] std::optional<Watts> power() const {
    return energy && time ? std::optional{*energy / *time} : std::nullopt;
  }
  [[nodiscard]] std::optional<double> gflops_per_w() const {
    return gflops && power() ? std::optional{*gflops / power()->value} : std::nullopt;
  }

  void fields(auto& field) {
    device.fields(field);
    field("workload", workload);
    field("size", size);
    field("precision", precision);
    field.derived("verified", failure.empty());
    field("failure", failure);
    field("time_s", time);
    field("energy_j", energy);
    field("energy_covers", covers);
    field("gflops", gflops);
    field.derived("gflops_per_w", gflops_per_w());
    field("flops_per_byte", flops_per_byte);
  }
};

struct SuiteNode {
  std::string name;
  std::vector<SuiteDevice> devices;
  std::optional<Watts> idle_power;
  std::string covers;
  /// The reason and the remedy, if there is no `idle_power`.
  std::string why_no_energy;
  std::vector<SuiteScore> scores;
  std::vector<std::string> warnings;
  /// How it stands out from the other nodes.
  std::vector<std::string> findings;

  void fields(auto& field) {
    field("name", name);
    field("idle_power_w", idle_power);
    field("energy_covers", covers);
    field("why_no_energy", why_no_energy);
    field("findings", findings);
    field("warnings", warnings);
    field("devices", devices);
    field("results", scores);
  }
};

/// One workload on all of a node's devices at once.
struct JointLoad {
  std::vector<SuiteScore> scores;
  bool is_steady = false;
  /// Why the load cannot be used to judge its setting.
  std::string failure;

  void fields(auto& field) {
    field("scores", scores);
    field("steady", is_steady);
    field("failure", failure);
  }
};

/// Every workload on every node at one setting, against the same at the baseline.
struct SettingStep {
  Setting setting;
  /// The loads by node, and then by workload.
  std::vector<std::vector<JointLoad>> loads;
  /// The joules per flop over the baseline's, as a geometric mean over the workloads.
  std::optional<double> energy_ratio;
  std::optional<double> worst_slowdown;
  std::string failure;

  [[nodiscard]] bool is_steady() const {
    return std::ranges::all_of(loads, [](const std::vector<JointLoad>& node) {
      return std::ranges::all_of(node, &JointLoad::is_steady);
    });
  }

  void fields(auto& field) {
    std::vector<SuiteScore> scores;
    for (const std::vector<JointLoad>& node : loads) {
      for (const JointLoad& load : node)
        scores.insert(scores.end(), load.scores.begin(), load.scores.end());
    }
    field("setting", setting);
    field("energy_ratio", energy_ratio);
    field("worst_slowdown", worst_slowdown);
    field("steady", is_steady());
    field("failure", failure);
    field("workloads", scores);
  }
};

struct DefaultSearch {
  /// None for no limit.
  std::optional<double> max_slowdown;
  /// What each node draws beyond its meter. It counts in the ratios of energy, and in no score.
  std::optional<Watts> base_power;
  /// The first step is the baseline.
  std::vector<SettingStep> steps;
  /// The step to adopt; none while the search is unfinished.
  std::optional<std::size_t> recommended;
  /// The winner's figures in fresh runs.
  std::optional<Interval> confirmed_energy_ratio;
  std::optional<double> confirmed_slowdown;
  Outcome outcome = Outcome::unfinished;
  std::string verdict;

  void fields(auto& field) {
    const auto& ratio = confirmed_energy_ratio;
    field("max_slowdown", max_slowdown);
    field("base_power_w", base_power);
    field("outcome", outcome_name(outcome));
    field("recommended", recommended ? std::optional{steps[*recommended].setting} : std::nullopt);
    field("confirmed_energy_ratio", ratio ? std::optional{ratio->estimate} : std::nullopt);
    field("confirmed_energy_interval", ratio);
    field("confirmed_slowdown", confirmed_slowdown);
    field("sweep", steps);
  }
};

struct Suite {
  /// "small", "quick" or "full".
  std::string scale;
  std::vector<SuiteNode> nodes;
  std::optional<DefaultSearch> search;
  std::string conclusion;
  bool is_finished = false;
};

/// The nodes' devices, scores and warnings are stored in one list each, for all nodes.
void to_json(Json& json, const Suite& suite);

/// Fills in how each node stands out from the others, and the conclusion.
void conclude(Suite& suite);

}  // namespace perwatt
