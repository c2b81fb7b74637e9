#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/host.hpp"

namespace perwatt {

/// The nodes on which the work of a command runs, when the command is started on this host.
struct WorkPlacement {
  /// The program that starts the work; empty if none is known.
  std::string launcher;
  /// Without a launcher this is only the size of the allocation.
  int nodes = 1;
  /// This is also false if it is not known.
  bool includes_this_host = true;
  /// This is false if the launcher is free to choose its nodes.
  bool is_placed = true;
  /// The clock that srun is asked for.
  std::optional<std::string> cpu_freq;

  /// Whether some of the work is known to run on another host.
  [[nodiscard]] bool leaves_this_host() const {
    return !launcher.empty() && (nodes > 1 || !includes_this_host);
  }
};

/// Works it out from the launchers that the command line names, even within `sh -c`.
[[nodiscard]] WorkPlacement placement_of_command(const std::vector<std::string>& command,
                                                 const Host& host);

/// Returns nothing unless the first of these words is a launcher that starts work.
[[nodiscard]] std::optional<WorkPlacement> placement_of_launch(
    const std::vector<std::string>& words, const Host& host);

/// The placement of a command that makes both launches.
[[nodiscard]] WorkPlacement combined(const WorkPlacement& a, const WorkPlacement& b);

/// The placement of a script that makes this launch. On one of the job's nodes, the script's own
/// work counts too.
[[nodiscard]] WorkPlacement within_script(WorkPlacement placement, const Host& host);

/// Explains, with the remedy, why this host's meter and knobs do not cover the work, if they do
/// not.
[[nodiscard]] std::optional<std::string> why_not_here(const WorkPlacement& placement,
                                                      const Host& host);

}  // namespace perwatt
