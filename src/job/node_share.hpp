#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/host.hpp"

namespace perwatt {

/// The host with the job's share of it: what its `ranks` there were given, and the rest of the
/// allocation. It may ask the batch system, so only one rank of a node should call it.
[[nodiscard]] Host with_node_share(const Host& host, std::vector<RankResources> ranks,
                                   bool has_whole_node);

/// A warning, with the remedy, if the launcher has bound the ranks to only some of the job's cores.
[[nodiscard]] std::optional<std::string> why_cpus_stay_idle(const Host& host);

/// Whether another step of this Slurm job is running on the node.
[[nodiscard]] bool other_steps_are_running();

}  // namespace perwatt
