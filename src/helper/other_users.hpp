#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/cpu_set.hpp"

namespace perwatt::helper {

/// Of a folder such as /proc/42; none if the process has ended.
[[nodiscard]] std::optional<uid_t> owner_of_process(const Path& folder);

/// The live processes of every ordinary user but one. The system's accounts count only in a
/// batch job, and the caller's own containers never.
class OtherUsers {
 public:
  OtherUsers(uid_t caller, const std::set<std::string>& service_users);

  [[nodiscard]] bool are_on_node() const { return !processes_.empty(); }
  /// The CPUs on which any of their threads may run.
  [[nodiscard]] CpuSet cpus(bool only_of_batch_jobs) const;
  /// One of these files that they have open, if there is any.
  [[nodiscard]] std::optional<std::string> open_among(const std::set<std::string>& files) const;

 private:
  std::vector<Path> processes_;
};

}  // namespace perwatt::helper
