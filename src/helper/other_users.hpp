#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/cpu_set.hpp"

namespace perwatt::helper {

/// The owner of a folder such as /proc/42, unless the process has ended.
[[nodiscard]] std::optional<uid_t> owner_of_process(const Path& folder);

/// The live processes of every ordinary user but the caller. System accounts (below 1000, nobody,
/// systemd's dynamic users and the site's service users) count only inside a batch job, and the
/// caller's own containers never do.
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
