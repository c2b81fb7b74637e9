#include "measure/child.hpp"

#include <fmt/format.h>

#include <cerrno>

namespace perwatt {

namespace {

/// A launcher needs this long to end its ranks, and their perwatts to restore their nodes.
constexpr Seconds time_to_end{5};

/// The command shares our process group, so its descendants must be found one by one.
void add_family(pid_t process, std::vector<pid_t>& family) {
  family.push_back(process);
  for (const Path& thread : list_folder(fmt::format("/proc/{}/task", process), "")) {
    for (const auto& child : split(read_text(thread / "children").value_or(""), ' ')) {
      if (read_text("/proc/" + child + "/comm") != "pw-watchdog")
        add_family(std::stoi(child), family);
    }
  }
}

Ending end_hung(pid_t process, Signals& signals) {
  std::vector<pid_t> family;
  add_family(process, family);
  for (const pid_t member : family) ::kill(member, SIGTERM);
  const auto ending = signals.wait_for(process, now() + time_to_end);
  for (const pid_t member : family) {
    if (member != process || !ending) ::kill(member, SIGKILL);
  }
  return ending ? *ending : *signals.wait_for(process);
}

}  // namespace

Run run_child(Launch launch, Signals& signals, std::optional<Seconds> timeout) {
  launch.mask = signals.original_mask();
  const auto [process, error] = start_process(launch);
  if (error == 0) {
    const auto ending =
        signals.wait_for(process, timeout ? std::optional{now() + *timeout} : std::nullopt);
    return {.ending = ending ? *ending : end_hung(process, signals), .has_hung = !ending};
  }
  return {.ending = {error == ENOENT ? 127 : 126},
          .launch_error = fmt::format("Cannot run {}: {}.", launch.command[0],
                                      error == ENOENT ? "command not found" : error_text(error))};
}

}  // namespace perwatt
