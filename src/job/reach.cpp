#include "job/reach.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/parse.hpp"
#include "core/text.hpp"
#include "job/allocation.hpp"
#include "job/hostlist.hpp"
#include "job/rank.hpp"

namespace perwatt {
namespace {

using Words = std::vector<std::string>;

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

/// The options of a launch, by name. Of those that we do not know, one takes the next word only if
/// that is a number, so the list may end early but never runs into the application's arguments.
class LaunchOptions {
 public:
  LaunchOptions(const Words& words, std::size_t first, bool joins_short_values) {
    for (std::size_t i = first; i < words.size() && words[i].starts_with('-'); ++i) {
      const std::string& word = words[i];
      const auto equals = word.find('=');
      if (joins_short_values && word.size() > 2 && word[1] != '-') {
        values_[word.substr(0, 2)] = word.substr(2);
      } else if (equals != std::string::npos) {
        values_[word.substr(0, equals)] = word.substr(equals + 1);
      } else if (is_among(word, {"-mca", "--mca", "-genv", "-env"})) {
        i += 2;
      } else if (i + 1 < words.size() && (takes_text(word) || parse_integer(words[i + 1]))) {
        values_[word] = words[++i];
      } else {
        values_[word] = "";
      }
    }
  }

  [[nodiscard]] std::optional<std::string> text(std::initializer_list<const char*> names) const {
    for (const char* name : names) {
      if (values_.contains(name)) return values_.at(name);
    }
    return std::nullopt;
  }

  /// Of a range such as 2-4, the upper end.
  [[nodiscard]] std::optional<int> count(std::initializer_list<const char*> names) const {
    const std::string value = text(names).value_or("");
    return parse_integer(value.substr(value.find('-') + 1));
  }

 private:
  static bool takes_text(const std::string& option) {
    return is_among(option,
                    {"-x",     "-p",      "-A",         "-t",        "-w",          "-J",
                     "-o",     "-e",      "-C",         "-m",        "-N",          "-H",
                     "-f",     "--nodes", "--nodelist", "--exclude", "--partition", "--account",
                     "--time", "--mpi",   "--gres",     "--cpu-bind"}) ||
           option.ends_with("-by") || option.ends_with("bind-to") || option.ends_with("-host") ||
           option.ends_with("-hosts") || option.ends_with("file");
  }

  std::map<std::string, std::string> values_;
};

bool names_host(const Words& names, const Host& host) {
  return std::ranges::any_of(names, [&](const auto& name) { return is_name_of(host, name); });
}

/// A launch on the `named` hosts, or else on the first `nodes` of the allocation.
Reach reach_within_allocation(const Words& named, std::optional<int> nodes,
                              std::optional<int> ranks, const Host& host) {
  const Allocation& job = allocation();
  const int available = named.empty() ? job.node_count : static_cast<int>(named.size());
  const int used = std::max(nodes.value_or(std::min(available, ranks.value_or(available))), 1);
  if (!named.empty() && used <= available)
    return {.nodes = used, .includes_this_host = names_host(named, host)};
  return {.nodes = used,
          .includes_this_host = !job.excludes(host) && job.index_of(host).value_or(0) < used};
}

Reach reach_of_srun(const LaunchOptions& options, const Host& host) {
  const std::string list = options.text({"-w", "--nodelist"}).value_or("");
  const Words named =
      list.find('/') != std::string::npos ? hosts_in_file(list) : expand_hostlist(list);
  Reach reach = reach_within_allocation(named, options.count({"-N", "--nodes"}),
                                        options.count({"-n", "--ntasks"}), host);
  // Outside a job, srun asks for nodes of its own.
  if ((allocation().scheduler != "slurm" && named.empty()) ||
      options.count({"-r", "--relative"}) > 0 ||
      names_host(expand_hostlist(options.text({"-x", "--exclude"}).value_or("")), host)) {
    reach.includes_this_host = false;
  }
  return reach;
}

Reach reach_of_mpirun(const LaunchOptions& options, const Host& host) {
  const auto list = options.text({"-H", "-host", "--host", "-hosts", "--hosts"});
  const auto file =
      options.text({"-hostfile", "--hostfile", "-machinefile", "--machinefile", "-f"});
  const Words named = list ? distinct_hosts(split(*list, ',')) : hosts_in_file(file.value_or(""));
  return reach_within_allocation(named, std::nullopt, options.count({"-n", "-np", "--np"}), host);
}

/// The words from the command's own name on, without what only prepares for it.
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

std::optional<Reach> reach_of_launch(const Words& words, const Host& host) {
  if (words.size() < 2) return std::nullopt;
  const std::string name = Path{words[0]}.filename();
  const std::string family = name.substr(0, name.find('.'));
  const bool is_flux = name == "flux" && words[1] == "run";
  const LaunchOptions options{words, is_flux ? 2U : 1U, name == "srun" || is_flux};
  if (options.text({"--help", "--version", "-V", "--usage"})) return std::nullopt;
  Reach reach;
  if (name == "srun") {
    reach = reach_of_srun(options, host);
  } else if (is_flux) {
    // Flux names no nodes, and chooses among them freely.
    reach.nodes = options.count({"-N", "--nodes"}).value_or(1);
    reach.includes_this_host = reach.nodes > 1;
  } else if (is_among(family, {"mpirun", "mpiexec"}) ||
             is_among(name, {"orterun", "prterun", "oshrun", "aprun", "ibrun", "jsrun"})) {
    reach = reach_of_mpirun(options, host);
  } else {
    return std::nullopt;
  }
  reach.launcher = name;
  return reach;
}

Reach combined(const Reach& a, const Reach& b) {
  if (a.launcher.empty() || b.launcher.empty()) return a.launcher.empty() ? b : a;
  const bool differ = a.includes_this_host != b.includes_this_host;
  return {.launcher = a.launcher,
          .nodes = std::max({a.nodes, b.nodes, differ ? 2 : 1}),
          .includes_this_host = a.includes_this_host || b.includes_this_host};
}

Reach reach_of_command(const Words& command, const Host& host) {
  // These hand all of the work to another host.
  const std::string program = command.empty() ? "" : Path{command[0]}.filename();
  if (is_among(program, {"sbatch", "salloc", "qsub", "bsub"}) ||
      (program == "ssh" && !names_host(command, host))) {
    return {.launcher = program, .includes_this_host = false};
  }
  Reach reach{.nodes = own_rank() ? 1 : allocation().node_count};
  std::string line = join(command, " ");
  std::ranges::replace_if(
      line, [](char c) { return c == ';' || c == '&' || c == '|'; }, '\n');
  for (const std::string& statement : split(line, '\n')) {
    if (const auto launch = reach_of_launch(without_prefixes(split(statement, ' ')), host))
      reach = combined(reach, *launch);
  }
  return reach;
}

std::optional<std::string> why_not_here(const Reach& reach, const Host& host) {
  constexpr std::string_view remedy =
      "Give the launcher and its options with --launcher, as in: --launcher srun -- ./app";
  if (reach.leaves_this_host()) {
    const std::string where =
        reach.includes_this_host
            ? fmt::format("on {} nodes, and perwatt is on only one", reach.nodes)
            : "elsewhere, not on " + host.node_name();
    return fmt::format("{} runs the work {}. {}", reach.launcher, where, remedy);
  }
  if (own_rank() || !allocation().excludes(host)) return std::nullopt;
  return fmt::format("{} is not one of the job's nodes. {}", host.node_name(), remedy);
}

}  // namespace perwatt
