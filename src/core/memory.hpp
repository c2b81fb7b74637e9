#pragma once

#include <string>

#include "core/host.hpp"

namespace perwatt {

/// What the machine, the job's cgroups and the process's limits allow, in bytes.
struct MemoryBudget {
  /// The tightest limit. It does not vary from run to run.
  double limit = 0;
  /// What can be allocated now without swapping or being killed.
  double available = 0;
  /// What sets `available`, such as "the job's cgroup limit".
  std::string bound_by;
};

[[nodiscard]] MemoryBudget memory_budget(const Host& host);

}  // namespace perwatt
