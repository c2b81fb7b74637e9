#include "job/placement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <climits>

#include "core/environment.hpp"
#include "core/parse.hpp"
#include "core/text.hpp"
#include "job/allocation.hpp"
#include "job/hostlist.hpp"
#include "job/launch_options.hpp"
#include "job/rank.hpp"

namespace perwatt {
namespace {

using Words = std::vector<std::string>;

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

bool names_host(const Words& names, const Host& host) {
  return std::ranges::any_of(names, [&](const auto& name) { return is_name_of(host, name); });
}

WorkPlacement placement_of_srun(const LaunchOptions& options, const Host& host) {
  const Allocation& job = allocation();
  const std::string list = options.text({"-w", "--nodelist"}).value_or("");
  const Words named =
      list.find('/') != std::string::npos ? hosts_in_file(list) : expand_hostlist(list);
  const int available = named.empty() ? job.node_count : static_cast<int>(named.size());
  const int most = std::min(available, options.count({"-n", "--ntasks"}).value_or(available));
  WorkPlacement placement{.nodes = std::max(options.count({"-N", "--nodes"}).value_or(most), 1),
                          .includes_this_host = names_host(named, host),
                          .cpu_freq = options.text({"--cpu-freq"})};
  // Outside a job, srun asks for nodes of its own.
  if (!named.empty() || job.scheduler != "slurm" || job.excludes(host)) return placement;
  // A step that is smaller than the job goes to whichever nodes are free.
  placement.is_placed = placement.nodes >= job.node_count;
  placement.includes_this_host = placement.is_placed;
  return placement;
}

/// Unless it is told otherwise, mpirun fills the slots of one node before it takes the next.
int nodes_that_mpirun_fills(const LaunchOptions& options, int ranks) {
  const bool is_mapped =
      options.text({"--map-by", "-map-by", "-N", "-npernode", "--npernode", "-pernode", "--pernode",
                    "-ppn", "--ppn", "-perhost", "-rr", "--bynode", "-bynode", "-npersocket",
                    "--npersocket", "--rankfile", "-rf", "--nolocal", "-nolocal"}) ||
      users_variable("OMPI_MCA_rmaps_base_mapping_policy");
  const Allocation& job = allocation();
  int nodes = 0;
  for (; ranks > 0 && nodes < job.node_count; ++nodes)
    ranks -= is_mapped ? 1 : std::max(job.slots_of(nodes), 1);
  return std::max(nodes, 1);
}

WorkPlacement placement_of_mpirun(const LaunchOptions& options, const Host& host) {
  const auto list = options.text({"-H", "-host", "--host", "-hosts", "--hosts"});
  const auto file =
      options.text({"-hostfile", "--hostfile", "-machinefile", "--machinefile", "-f"});
  const Words named = list ? distinct_hosts(split(*list, ',')) : hosts_in_file(file.value_or(""));
  const int ranks = options.count({"-n", "-np", "--np"}).value_or(INT_MAX);
  if (!named.empty()) {
    return {.nodes = std::clamp(ranks, 1, static_cast<int>(named.size())),
            .includes_this_host = names_host(named, host)};
  }
  const int nodes = nodes_that_mpirun_fills(options, ranks);
  return {.nodes = nodes,
          .includes_this_host =
              !allocation().excludes(host) && allocation().index_of(host).value_or(0) < nodes};
}

/// Drops leading words such as `env A=1` or `timeout 60`, up to the command's own name.
Words without_prefixes(const Words& words) {
  const auto is_prefix = [](const std::string& word) {
    return word.find('=') != std::string::npos || word.starts_with('-') || parse_number(word) ||
           is_among(Path{word}.filename().string(),
                    {"env", "exec", "time", "nice", "nohup", "timeout", "stdbuf", "sh", "bash",
                     "then", "do"});
  };
  return {std::ranges::find_if_not(words, is_prefix), words.end()};
}

}  // namespace

std::optional<WorkPlacement> placement_of_launch(const Words& words, const Host& host) {
  if (words.size() < 2) return std::nullopt;
  const std::string name = Path{words[0]}.filename();
  const std::string family = name.substr(0, name.find('.'));
  const bool is_flux = name == "flux" && words[1] == "run";
  const LaunchOptions options{
      words, is_flux ? 2U : 1U,
      name == "srun" || is_flux ? LaunchOptions::Syntax::getopt : LaunchOptions::Syntax::mpirun};
  if (options.text({"--help", "--version", "-V", "--usage"})) return std::nullopt;
  WorkPlacement placement;
  if (name == "srun") {
    placement = placement_of_srun(options, host);
  } else if (is_flux) {
    // Flux names no nodes, and chooses among them freely.
    placement.nodes = options.count({"-N", "--nodes"}).value_or(1);
    placement.includes_this_host = false;
    placement.is_placed = false;
  } else if (is_among(family, {"mpirun", "mpiexec"}) ||
             is_among(name, {"orterun", "prterun", "oshrun", "aprun", "ibrun", "jsrun"})) {
    placement = placement_of_mpirun(options, host);
  } else {
    return std::nullopt;
  }
  placement.launcher = name;
  return placement;
}

WorkPlacement combined(const WorkPlacement& a, const WorkPlacement& b) {
  if (a.launcher.empty() || b.launcher.empty()) return a.launcher.empty() ? b : a;
  const bool differ = a.includes_this_host != b.includes_this_host;
  return {.launcher = a.launcher,
          .nodes = std::max({a.nodes, b.nodes, differ ? 2 : 1}),
          .includes_this_host = a.includes_this_host || b.includes_this_host,
          .is_placed = a.is_placed && b.is_placed,
          .cpu_freq = a.cpu_freq ? a.cpu_freq : b.cpu_freq};
}

WorkPlacement within_script(WorkPlacement placement, const Host& host) {
  if (placement.includes_this_host || !allocation().index_of(host)) return placement;
  placement.includes_this_host = true;
  placement.nodes = std::max(std::min(placement.nodes + 1, allocation().node_count), 2);
  return placement;
}

WorkPlacement placement_of_command(const Words& command, const Host& host) {
  // These hand all of the work to another host.
  const std::string program = command.empty() ? "" : Path{command[0]}.filename();
  if (is_among(program, {"sbatch", "salloc", "qsub", "bsub"}) ||
      (program == "ssh" && !names_host(command, host))) {
    return {.launcher = program, .includes_this_host = false};
  }
  WorkPlacement placement{.nodes = own_rank() ? 1 : allocation().node_count};
  std::string line = join(command, " ");
  std::ranges::replace_if(
      line, [](char c) { return c == ';' || c == '&' || c == '|'; }, '\n');
  const Words statements = split(line, '\n');
  for (const std::string& statement : statements) {
    if (const auto launch = placement_of_launch(without_prefixes(split(statement, ' ')), host))
      placement = combined(placement, *launch);
  }
  return statements.size() > 1 ? within_script(placement, host) : placement;
}

std::optional<std::string> why_not_here(const WorkPlacement& placement, const Host& host) {
  constexpr std::string_view remedy =
      "Give the launcher and its options with --launcher, as in: --launcher srun -- ./app";
  if (!placement.is_placed) {
    return fmt::format("{} runs the work on whichever nodes are free, which need not be {}. {}",
                       placement.launcher, host.node_name(), remedy);
  }
  if (placement.leaves_this_host()) {
    const std::string where =
        placement.includes_this_host
            ? fmt::format("on {} nodes, and perwatt is on only one", placement.nodes)
            : "elsewhere, not on " + host.node_name();
    return fmt::format("{} runs the work {}. {}", placement.launcher, where, remedy);
  }
  if (own_rank() || !allocation().excludes(host)) return std::nullopt;
  return fmt::format("{} is not one of the job's nodes. {}", host.node_name(), remedy);
}

}  // namespace perwatt
