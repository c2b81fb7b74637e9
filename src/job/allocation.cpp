#include "job/allocation.hpp"

#include <arpa/inet.h>
#include <sys/socket.h>

#include <algorithm>
#include <cctype>

#include "core/environment.hpp"
#include "job/hostlist.hpp"

namespace perwatt {
namespace {

struct SchedulerVariables {
  const char* scheduler;
  const char* id;
  const char* account;
  const char* node_count;
  const char* hostlist;
  const char* hostfile;
};

// Flux comes first, since it often runs within another system's job. Its batch scripts have only
// the number of the enclosing job.
constexpr SchedulerVariables schedulers[] = {
    {"flux", "FLUX_JOB_ID", "", "FLUX_JOB_NNODES", "", ""},
    {"flux", "FLUX_ENCLOSING_ID", "", "", "", ""},
    {"slurm", "SLURM_JOB_ID", "SLURM_JOB_ACCOUNT", "SLURM_JOB_NUM_NODES", "SLURM_JOB_NODELIST", ""},
    {"pbs", "PBS_JOBID", "PBS_ACCOUNT", "", "", "PBS_NODEFILE"},
    {"lsf", "LSB_JOBID", "LSB_PROJECT_NAME", "", "", "LSB_DJOB_HOSTFILE"},
};

/// The nodes of the further components of a heterogeneous job have variables of their own.
void add_other_components(Allocation& job) {
  std::vector<std::string> nodes = job.nodes;
  for (int group = 0; group < count_in("SLURM_HET_SIZE").value_or(0); ++group) {
    const auto list = users_variable("SLURM_JOB_NODELIST_HET_GROUP_" + std::to_string(group));
    std::ranges::move(expand_hostlist(list.value_or("")), std::back_inserter(nodes));
  }
  job.nodes = distinct_hosts(nodes);
}

Allocation read_allocation() {
  for (const SchedulerVariables& names : schedulers) {
    const auto id = users_variable(names.id);
    const auto node_count = count_in(names.node_count);
    const auto hostfile = users_variable(names.hostfile);
    if (!id && !node_count && !hostfile) continue;
    const auto lines = hostfile ? lines_of_hostfile(*hostfile) : std::vector<std::string>{};
    Allocation job{.scheduler = names.scheduler,
                   .id = id.value_or(""),
                   .account = users_variable(names.account).value_or(""),
                   .nodes = hostfile
                                ? distinct_hosts(lines)
                                : expand_hostlist(users_variable(names.hostlist).value_or(""))};
    for (const std::string& line : lines) ++job.slots[line];
    if (job.scheduler == "slurm") {
      job.restarts = count_in("SLURM_RESTART_COUNT").value_or(0);
      add_other_components(job);
    }
    job.node_count = std::max({1, node_count.value_or(1), static_cast<int>(job.nodes.size())});
    return job;
  }
  return {};
}

/// Sites name a host's other interfaces like "n1-ib".
bool is_interface_of(const std::string& name, const std::string& host) {
  const auto dash = name.substr(0, name.find('.')).rfind('-');
  return dash != std::string::npos &&
         std::isalpha(static_cast<unsigned char>(name[dash + 1])) != 0 &&
         is_same_host(name.substr(0, dash), host);
}

/// Tries to bind the address, which succeeds only if it is this host's.
bool is_own_address(const std::string& name) {
  sockaddr_in address{.sin_family = AF_INET};
  if (::inet_pton(AF_INET, name.c_str(), &address.sin_addr) != 1) return false;
  const File socket{::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  return ::bind(socket.descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof address) ==
         0;
}

}  // namespace

std::optional<long> Allocation::index_of(const Host& host) const {
  // Slurm's name for a node need not be its host name. It comes second, since a launcher may have
  // copied that variable from another node.
  for (const std::string& own :
       {host.node_name(), users_variable("SLURMD_NODENAME").value_or("")}) {
    const auto found = std::ranges::find_if(
        nodes, [&](const std::string& node) { return is_same_host(node, own); });
    if (found != nodes.end()) return found - nodes.begin();
  }
  const auto found = std::ranges::find_if(
      nodes, [&](const std::string& node) { return is_interface_of(node, host.node_name()); });
  if (scheduler == "slurm" || found == nodes.end()) return std::nullopt;
  return found - nodes.begin();
}

int Allocation::slots_of(long node) const {
  if (scheduler == "slurm")
    return count_for_node(users_variable("SLURM_TASKS_PER_NODE").value_or(""), node).value_or(0);
  return node < std::ssize(nodes) && slots.contains(nodes[node]) ? slots.at(nodes[node]) : 0;
}

const Allocation& allocation() {
  static const Allocation job = read_allocation();
  return job;
}

bool is_name_of(const Host& host, const std::string& name) {
  return name == "localhost" || is_own_address(name) || is_same_host(name, host.node_name()) ||
         is_interface_of(name, host.node_name()) || name == users_variable("SLURMD_NODENAME");
}

}  // namespace perwatt
