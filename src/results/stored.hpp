#pragma once

#include <string>
#include <vector>

#include "core/file.hpp"
#include "results/machine.hpp"
#include "results/tuning.hpp"

namespace perwatt {

// Readers of result files. Each throws InputError, naming the file, if it is missing, damaged, of
// a newer format or from another command.

[[nodiscard]] Profile read_profile(const Path& file);
[[nodiscard]] std::string profile_json(const Profile& profile);

/// The task, nodes, region and search trials of a tuning. Each trial's setting is the one of
/// `settings` that it describes.
[[nodiscard]] Tuning read_tuning(const Path& file, const std::vector<Setting>& settings);

/// The runs that succeeded in a result of `measure` or a workload, with time, energy and regions.
struct StoredRuns {
  std::string label;
  std::string command;
  Machine machine;
  std::string covers;
  std::vector<Measurement> runs;
  /// The metric of each run, unless one has none.
  std::vector<double> rates;
  std::string metric_unit;
};

[[nodiscard]] StoredRuns read_runs(const Path& file);

}  // namespace perwatt
