// Finds the job's share of a node. Its CPUs are those of the job's cgroup, or else those of the
// daemon that launched the ranks, and always include the ranks' own. Slurm's CPU count shows
// whether anything confines the job to them. Its GPUs are those that a cgroup or a
// *_VISIBLE_DEVICES variable leaves to the ranks, or else those that Slurm lists.

#include "job/node_share.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/environment.hpp"
#include "core/packages.hpp"
#include "core/parse.hpp"
#include "core/process_tree.hpp"
#include "core/text.hpp"
#include "job/allocation.hpp"
#include "job/controller.hpp"
#include "job/hostlist.hpp"
#include "job/rank.hpp"

namespace perwatt {
namespace {

/// The processes that start a node's ranks, and bind each to a part of their own CPUs.
constexpr std::string_view launch_daemons[] = {"mpirun",  "mpiexec", "orterun", "orted",
                                               "prterun", "prted",   "hydra_",  "flux-shell"};
/// Sites reserve an eighth of the cores at the most, so a job with fewer than this share of them
/// does not have the node.
constexpr double min_share_of_whole_node = 0.75;

CpuSet cpuset_of(const Path& cgroup) { return read_effective_cpus(cgroup).value_or(CpuSet{}); }

/// This process's folder in the cpuset hierarchy, of cgroup v1 if that has one, and else of v2.
Path own_cpuset_folder(const Host& host) {
  const Path root = host.path("/sys/fs/cgroup");
  auto paths = read_cgroup_paths(host.path("/proc/self/cgroup"));
  return paths.contains("cpuset") ? root / "cpuset" / paths["cpuset"] : root / paths[""];
}

/// The CPUs of the job's own cgroup, which lies above those of its steps and tasks. If the only
/// others are those that Slurm keeps for the system, it is all of the node.
CpuSet cpus_of_jobs_cgroup(const Host& host) {
  for (Path below = own_cpuset_folder(host) / "."; below.has_relative_path();
       below = below.parent_path()) {
    // Slurm's releases differ in how they name a job's folder, but not those of its steps.
    const Path folder = below.parent_path();
    if (!below.filename().string().starts_with("step_") &&
        !folder.parent_path().string().ends_with("pbs_jobs.service/jobid"))
      continue;
    CpuSet cpus = cpuset_of(folder);
    for (const Path& above : {folder.parent_path(), folder.parent_path().parent_path()}) {
      const CpuSet reserved = cpuset_of(above / "system");
      if (!cpus.empty() && difference(host.online_cpus(), reserved) == cpus)
        return host.online_cpus();
    }
    return cpus;
  }
  return {};
}

CpuSet cpus_of_launch_daemon(const Host& host) {
  if (!own_rank()) return {};
  for (const pid_t process : ancestors()) {
    const std::string name = process_name(process);
    const auto is_it = [&](std::string_view daemon) { return name.starts_with(daemon); };
    if (std::ranges::none_of(launch_daemons, is_it)) continue;
    const CpuSet permitted = cpuset_of(own_cpuset_folder(host));
    return permitted.empty() ? affinity_mask(process)
                             : intersection(affinity_mask(process), permitted);
  }
  return {};
}

/// How many CPUs Slurm has given the job here. It counts cores or threads, as the site has chosen.
std::optional<long> slurm_cpu_count(const Host& host) {
  if (allocation().scheduler != "slurm" || allocation().excludes(host)) return std::nullopt;
  const auto index = allocation().index_of(host).value_or(count_in("SLURM_NODEID").value_or(0));
  const auto counts = users_variable("SLURM_JOB_CPUS_PER_NODE").value_or("");
  return std::max(count_for_node(counts, index), count_in("SLURM_CPUS_ON_NODE"));
}

/// Whether `count` of Slurm's CPUs are all that it gives out on this node. They stand for at most
/// `most_threads` hardware threads.
bool is_whole_node(const Host& host, long count, long most_threads) {
  // A job with all the real CPUs has all those of a simulated host too.
  const auto real = std::ssize(read_cpu_set("/sys/devices/system/cpu/online"));
  const auto online = std::ssize(host.online_cpus());
  if (count >= online || (host.is_simulated() && count == real)) return true;
  const auto index = allocation().index_of(host);
  if (!index ||
      static_cast<double>(most_threads) < min_share_of_whole_node * static_cast<double>(online))
    return false;
  const auto allocatable = allocatable_cpus(allocation().nodes[*index]);
  return allocatable && count >= *allocatable;
}

/// The CPUs of the launcher, unless it has more than the job was granted.
CpuSet cpus_of_confined_launcher(const Host& host) {
  const Allocation& job = allocation();
  CpuSet cpus = cpus_of_launch_daemon(host);
  if (cpus.empty() || job.scheduler.empty() || job.scheduler == "flux") return cpus;
  const long granted = slurm_cpu_count(host).value_or(job.slots_of(job.index_of(host).value_or(0)));
  return std::ssize(cpus) <= granted ? cpus : CpuSet{};
}

void add_allocated_cpus(const Host& host, Job& job) {
  const CpuSet all = host.online_cpus();
  const CpuSet of_cgroup = cpus_of_jobs_cgroup(host);
  CpuSet& cpus = job.allocated_cpus;
  cpus = of_cgroup.empty() ? cpus_of_confined_launcher(host) : of_cgroup;
  cpus.merge(host.with_job(job).work_cpus());
  const auto count = slurm_cpu_count(host);
  if (!count) return;
  job.is_partial_step = count_in("SLURM_CPUS_ON_NODE").value_or(*count) < *count;
  // Slurm may count cores, so the job can have more CPUs than `count`. But if it has every CPU of
  // the node, that may just as well mean that nothing binds it.
  const auto threads_per_core = std::ssize(whole_cores(host, {*cpus.begin()}));
  const bool is_confined = !of_cgroup.empty() || std::ssize(cpus) <= *count ||
                           (cpus != all && std::ssize(cpus) <= *count * threads_per_core);
  // Slurm gives no other job the rest of a core of which this job has one thread.
  if (is_confined) cpus = whole_cores(host, cpus);
  if (is_confined && cpus == all) return;
  const long most_threads = of_cgroup.empty() ? *count * threads_per_core : std::ssize(cpus);
  if (is_whole_node(host, *count, most_threads)) {
    cpus = all;
  } else {
    job.is_unconfined = !is_confined;
  }
}

/// Where neither a variable nor a cgroup hides the other GPUs, Slurm's list of the job's does.
void add_allocated_gpus(const Host& host, Job& job) {
  if (!slurm_cpu_count(host)) return;
  const auto of_step = users_variable("SLURM_STEP_GPUS");
  const auto listed = of_step ? of_step : users_variable("SLURM_JOB_GPUS");
  const bool has_node = job.allocated_cpus == host.online_cpus() && !job.is_unconfined;
  for (RankResources& rank : job.rank_resources) {
    const auto selects = [](const auto& variable) {
      return variable.first.ends_with("_VISIBLE_DEVICES") || variable.first == "ZE_AFFINITY_MASK";
    };
    if (std::ranges::any_of(rank.gpu_variables, selects)) continue;
    if (!listed) {
      job.may_share_gpus = !has_node;
      continue;
    }
    const auto is_render_node = [](const std::string& file) {
      return file.starts_with("/dev/dri/");
    };
    const auto is_nvidia_gpu = [](const std::string& file) {
      return file.starts_with("/dev/nvidia") && parse_integer(file.substr(11));
    };
    const auto reachable = std::max(std::ranges::count_if(rank.gpu_files, is_render_node),
                                    std::ranges::count_if(rank.gpu_files, is_nvidia_gpu));
    // Within a cgroup the GPUs are numbered anew, so Slurm's numbers would name the wrong ones.
    if (!host.is_simulated() && reachable <= std::ssize(split(*listed, ','))) continue;
    rank.gpu_variables = {{"CUDA_VISIBLE_DEVICES", *listed},
                          {"CUDA_DEVICE_ORDER", "PCI_BUS_ID"},
                          {"ROCR_VISIBLE_DEVICES", *listed}};
  }
}

}  // namespace

Host with_node_share(const Host& host, std::vector<RankResources> ranks, bool has_whole_node) {
  Job job{.rank_resources = std::move(ranks), .has_whole_node = has_whole_node};
  if (!has_whole_node) {
    add_allocated_cpus(host, job);
    add_allocated_gpus(host, job);
  }
  return host.with_job(std::move(job));
}

std::optional<std::string> why_cpus_stay_idle(const Host& host) {
  const auto used = host.work_cpus().size();
  const auto given = host.job_cpus().size();
  // A core counts as used if a rank has one of its threads.
  if (!own_rank() || whole_cores(host, host.work_cpus()).size() >= given) return std::nullopt;
  const auto each = std::max<std::size_t>(given / host.job().rank_resources.size(), 1);
  return fmt::format(
      "The ranks are bound to {} of the job's {} CPUs on this node. To use all, give {}.", used,
      given,
      users_variable("OMPI_COMM_WORLD_RANK") || allocation().scheduler != "slurm"
          ? "mpirun --bind-to none"
          : fmt::format("srun --cpus-per-task={}", each));
}

bool other_steps_are_running() {
  // Each step's daemon shows its number in its title, as in "slurmstepd: [1234.5]".
  const std::string of_job = fmt::format("slurmstepd: [{}.", allocation().id);
  const auto own = parse_integer(users_variable("SLURM_STEP_ID").value_or(""));
  return std::ranges::any_of(list_folder("/proc", ""), [&](const Path& folder) {
    const auto process = parse_integer(folder.filename().string());
    if (!process || process_name(static_cast<pid_t>(*process)) != "slurmstepd") return false;
    const std::string title = join(process_arguments(static_cast<pid_t>(*process)), " ");
    if (!title.starts_with(of_job)) return false;
    const auto step = parse_integer(title.substr(of_job.size(), title.find(']') - of_job.size()));
    return step && step != own;
  });
}

}  // namespace perwatt
