#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace perwatt {

/// Expands a Slurm host list such as "n[01-03,7],gpu5", in its order. The result is empty if the
/// list is malformed or names over a million hosts.
[[nodiscard]] std::vector<std::string> expand_hostlist(std::string_view list);

/// The distinct hosts of a file with one on each line, in which a count of slots may follow.
[[nodiscard]] std::vector<std::string> hosts_in_file(const std::string& file);
[[nodiscard]] std::vector<std::string> lines_of_hostfile(const std::string& file);
[[nodiscard]] std::vector<std::string> distinct_hosts(const std::vector<std::string>& entries);

/// Whether two names are one host's, with or without its domain.
[[nodiscard]] bool is_same_host(std::string_view a, std::string_view b);

/// One node's count in Slurm's notation, where "4(x2),3" stands for 4, 4 and 3.
[[nodiscard]] std::optional<int> count_for_node(std::string_view counts, long node);

/// A count or an index from a variable of the job.
[[nodiscard]] std::optional<int> count_in(const std::string& variable);

}  // namespace perwatt
