#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/machine.hpp"
#include "results/measurement.hpp"
#include "results/setting.hpp"

namespace perwatt {

/// What one node's sampler saw of a run on several.
struct NodePart {
  Machine machine;
  /// Tells machines apart where names do not.
  std::string node_id;
  /// Empty, and 0, if the launcher does not number its processes.
  std::vector<int> ranks;
  int job_ranks = 0;
  /// Without `job_ranks`, the size of the allocation.
  std::optional<int> job_nodes;
  /// By the node's wall clock.
  Seconds started;
  std::vector<std::string> command;
  Setting setting;
  Run run;
};

/// Whether finished parts account for every rank.
[[nodiscard]] bool has_every_rank(const std::vector<NodePart>& parts);

/// One run of all the parts: the total, each node, and the outliers. Each node counts once, and a
/// total that lacks one says so. There must be a part.
/// `why_absent` is the reason to give for a node without a part, if the caller knows it.
[[nodiscard]] Run merge_nodes(std::vector<NodePart> parts, const std::string& why_absent = "");

}  // namespace perwatt
