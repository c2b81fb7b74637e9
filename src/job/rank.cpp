#include "job/rank.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>

#include "core/environment.hpp"
#include "core/process_tree.hpp"
#include "core/text.hpp"
#include "core/user.hpp"
#include "job/allocation.hpp"
#include "job/hostlist.hpp"

namespace perwatt {
namespace {

std::string key_of(std::initializer_list<const char*> variables) {
  std::string key = fmt::format("{}/{}", allocation().id, allocation().restarts);
  for (const char* variable : variables) key += "/" + users_variable(variable).value_or("");
  return key;
}

/// Slurm's step is no part of the key: in a batch script, mpirun starts the first node's ranks
/// itself, and only the others within a step.
std::optional<Rank> open_mpi_rank() {
  return Rank{.number = count_in("OMPI_COMM_WORLD_RANK"),
              .job_ranks = count_in("OMPI_COMM_WORLD_SIZE").value_or(0),
              .node_ranks = count_in("OMPI_COMM_WORLD_LOCAL_SIZE"),
              .job_key = key_of({"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"})};
}

/// MPICH's launcher sets no job number, but its proxy on each node is told the same address.
std::string hydra_address() {
  for (const pid_t process : ancestors()) {
    const auto words = process_arguments(process);
    for (const char* option : {"--control-port", "--upstream-port"}) {
      const auto found = std::ranges::find(words, option);
      if (words.end() - found > 1) return found[1];
    }
  }
  return "";
}

std::optional<Rank> pmi_rank() {
  return Rank{.number = count_in("PMI_RANK"),
              .job_ranks = count_in("PMI_SIZE").value_or(0),
              .node_ranks = count_in("MPI_LOCALNRANKS"),
              .job_key = key_of({"PMI_JOBID"}) + hydra_address()};
}

/// Flux and Slurm set PMI_RANK too, but only Hydra sets MPI_LOCALNRANKS.
std::optional<Rank> hydra_rank() { return count_in("MPI_LOCALNRANKS") ? pmi_rank() : std::nullopt; }

std::optional<Rank> flux_rank() {
  Rank rank{.number = count_in("FLUX_TASK_RANK"),
            .job_ranks = count_in("FLUX_JOB_SIZE").value_or(0),
            .job_nodes = count_in("FLUX_JOB_NNODES"),
            .job_key = key_of({"FLUX_JOB_ID_PATH"})};
  if (rank.job_nodes == 1) rank.node_ranks = rank.job_ranks;
  return rank;
}

/// The start of the file that PALS_APINFO names, which is the same in its versions 1 to 5.
struct PalsHeader {
  /// The entries of one kind.
  struct Table {
    std::size_t entry_size;
    std::size_t offset;
    int count;
  };

  int version;
  std::size_t file_size;
  Table profiles;
  Table commands;
  Table ranks;
  Table nodes;
};

std::optional<PalsHeader> read_pals_header() {
  const UsersFileRights as_user;
  const File file = File::open(users_variable("PALS_APINFO").value_or(""), O_RDONLY | O_NONBLOCK);
  PalsHeader header{};
  if (::pread(file.descriptor(), &header, sizeof header, 0) != sizeof header) return std::nullopt;
  const bool is_plausible = header.nodes.count > 0 && header.ranks.count >= header.nodes.count;
  return is_plausible ? std::optional{header} : std::nullopt;
}

std::optional<Rank> pals_rank() {
  Rank rank{.number = count_in("PALS_RANKID"),
            .job_ranks = count_in("PMI_SIZE").value_or(0),
            .node_ranks = count_in("PALS_LOCAL_SIZE"),
            .job_key = key_of({"PALS_APID"})};
  if (const auto header = read_pals_header()) {
    rank.job_ranks = header->ranks.count;
    rank.job_nodes = header->nodes.count;
  } else if (rank.job_ranks == 0 && allocation().node_count == 1 && !allocation().nodes.empty()) {
    rank.job_ranks = rank.node_ranks.value_or(0);
  } else if (rank.job_ranks == 0 && !allocation().nodes.empty()) {
    rank.job_nodes = allocation().node_count;
  }
  // Slurm imitates PALS for Cray's MPI, and its own variables then say more.
  if (!rank.node_ranks && count_in("SLURM_STEP_NUM_TASKS")) return std::nullopt;
  return rank;
}

bool has_terminal(pid_t process) {
  std::error_code gone;
  const Path input = std::filesystem::read_symlink(fmt::format("/proc/{}/fd/0", process), gone);
  return input.string().starts_with("/dev/pts/");
}

/// Whether this command was typed into the shell that `srun --pty` or `salloc` started as a step's
/// first task. SLURM_PTY_PORT alone does not tell: every step that is started from there has it.
bool is_typed_into_slurms_shell() {
  if (users_variable("SLURM_STEP_ID") == "4294967290") return true;  // The interactive step.
  if (!users_variable("SLURM_PTY_PORT") || count_in("SLURM_PROCID") != 0) return false;
  const auto task = count_in("SLURM_TASK_PID");
  if (!task) return has_terminal(::getpid());
  // An interactive shell gives each command a process group of its own.
  return has_terminal(*task) && ::getpgid(*task) != ::getpgrp();
}

/// A script that is submitted from within a step inherits that step's variables.
bool is_in_batch_script() {
  const auto line = ancestors();
  const auto daemon = std::ranges::find(line, "slurmstepd", process_name);
  return daemon != line.end() &&
         join(process_arguments(*daemon), "").find(".batch]") != std::string::npos;
}

std::optional<Rank> slurm_rank() {
  if (is_typed_into_slurms_shell() || is_in_batch_script()) return Rank{};
  return Rank{.number = count_in("SLURM_PROCID"),
              .job_ranks = count_in("SLURM_STEP_NUM_TASKS").value_or(0),
              .node_ranks = count_for_node(users_variable("SLURM_STEP_TASKS_PER_NODE").value_or(""),
                                           count_in("SLURM_NODEID").value_or(0)),
              .job_nodes = count_in("SLURM_STEP_NUM_NODES"),
              .job_key = key_of({"SLURM_STEP_ID"}),
              .cpu_freq = users_variable("SLURM_CPU_FREQ_REQ")};
}

struct Launcher {
  /// It applies if both of these variables are set.
  const char* rank;
  const char* evidence;
  /// Returns none to leave the process to a later launcher.
  std::optional<Rank> (*read)();
};

// The innermost launcher comes first, since its ranks also have the variables that an outer one
// gave to its daemons.
constexpr Launcher launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", open_mpi_rank},
    {"PMI_RANK", "PMI_SIZE", hydra_rank},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", flux_rank},
    {"PALS_RANKID", "PALS_RANKID", pals_rank},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", slurm_rank},
    {"PMI_RANK", "PMI_SIZE", pmi_rank},
};

std::optional<Rank> find_rank() {
  for (const Launcher& launcher : launchers) {
    if (!count_in(launcher.rank) || !count_in(launcher.evidence)) continue;
    auto rank = launcher.read();
    if (!rank) continue;
    if (!rank->number) return std::nullopt;
    if (rank->job_ranks == 0 || *rank->number < rank->job_ranks) return rank;
  }
  return std::nullopt;
}

}  // namespace

const std::optional<Rank>& own_rank() {
  static const std::optional<Rank> rank = find_rank();
  return rank;
}

std::map<std::string, std::string> variables_of_no_rank() {
  std::map<std::string, std::string> variables;
  for (const Launcher& launcher : launchers) variables[launcher.rank] = "";
  return variables;
}

}  // namespace perwatt
