#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/statistics.hpp"
#include "results/machine.hpp"
#include "results/measurement.hpp"
#include "results/tuning.hpp"

namespace perwatt {

/// All of a job's CPUs on one node, or one GPU.
struct SuiteDevice {
  std::string backend;
  /// Counted among the node's GPUs.
  int index = 0;
  std::string model;
  std::optional<double> fma_peak_gflops;
  std::optional<double> memory_bandwidth_gb_s;

  [[nodiscard]] bool is_gpu() const { return backend != "cpu"; }
  [[nodiscard]] std::string label() const {
    return is_gpu() ? "GPU " + std::to_string(index) : "CPU";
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
  /// If the inputs were read once and the results written once.
  std::optional<double> flops_per_byte;
  std::string covers;
  std::string failure;

  [[nodiscard]] std::optional<Watts> power() const {
    return energy && time ? std::optional{*energy / *time} : std::nullopt;
  }
  [[nodiscard]] std::optional<double> gflops_per_w() const {
    return gflops && power() ? std::optional{*gflops / power()->value} : std::nullopt;
  }
};

struct SuiteNode {
  std::string name;
  std::vector<SuiteDevice> devices;
  std::optional<Watts> idle_power;
  std::string covers;
  /// Set when `idle_power` is not.
  std::string why_no_energy;
  std::vector<SuiteScore> scores;
  std::vector<std::string> warnings;
  /// How it stands out from the other nodes.
  std::vector<std::string> findings;
};

/// One workload on all of a node's devices at once.
struct JointLoad {
  std::vector<SuiteScore> scores;
  bool is_steady = false;
  /// Why it says nothing of its setting.
  std::string failure;
};

/// Every workload on every node at one setting, against the same at the baseline.
struct SettingStep {
  Setting setting;
  /// By node, and then by workload.
  std::vector<std::vector<JointLoad>> loads;
  /// Of the joules for a flop: the geometric mean over the workloads.
  std::optional<double> energy_ratio;
  std::optional<double> worst_slowdown;
  std::string failure;

  [[nodiscard]] bool is_steady() const {
    return std::ranges::all_of(loads, [](const std::vector<JointLoad>& node) {
      return std::ranges::all_of(node, &JointLoad::is_steady);
    });
  }
};

struct DefaultSearch {
  /// None for no limit.
  std::optional<double> max_slowdown;
  /// Of each node, beyond its meter. It counts in the ratios of energy, and in no score.
  std::optional<Watts> base_power;
  /// The baseline first.
  std::vector<SettingStep> steps;
  /// The step to adopt; none while the search is unfinished.
  std::optional<std::size_t> recommended;
  /// What fresh runs made of the winner.
  std::optional<Interval> confirmed_energy_ratio;
  std::optional<double> confirmed_slowdown;
  Outcome outcome = Outcome::unfinished;
  std::string verdict;
};

struct Suite {
  /// "small", "quick" or "full".
  std::string scale;
  std::vector<SuiteNode> nodes;
  std::optional<DefaultSearch> search;
  std::string conclusion;
  bool is_finished = false;
};

[[nodiscard]] std::string result_json(const Machine& machine, const Suite& suite);

}  // namespace perwatt
