#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/host.hpp"

namespace perwatt {

/// Where the work of a command runs, if the command is started on this host alone.
struct Reach {
  /// The program that starts the work; empty if none is known.
  std::string launcher;
  /// Without a launcher this is only the size of the allocation.
  int nodes = 1;
  /// False too if that is not known.
  bool includes_this_host = true;
  /// False if the launcher is free to choose its nodes.
  bool is_placed = true;
  /// The clock that srun is asked for.
  std::optional<std::string> cpu_freq;

  /// Whether some of the work is known to run on another host.
  [[nodiscard]] bool leaves_this_host() const {
    return !launcher.empty() && (nodes > 1 || !includes_this_host);
  }
};

/// From the launchers that the command line names, also within `sh -c`.
[[nodiscard]] Reach reach_of_command(const std::vector<std::string>& command, const Host& host);

/// None unless the first of these words is a launcher that starts work.
[[nodiscard]] std::optional<Reach> reach_of_launch(const std::vector<std::string>& words,
                                                   const Host& host);

/// Of a command that makes both launches.
[[nodiscard]] Reach combined(const Reach& a, const Reach& b);

/// Of a script that makes this launch. On one of the job's nodes, the script's own work counts too.
[[nodiscard]] Reach within_script(Reach reach, const Host& host);

/// Why this host's meter and knobs cannot stand for the work, with the remedy; none if they can.
[[nodiscard]] std::optional<std::string> why_not_here(const Reach& reach, const Host& host);

}  // namespace perwatt
