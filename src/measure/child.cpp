#include "measure/child.hpp"

#include <fmt/format.h>

#include <cerrno>

namespace perwatt {

Run run_child(Launch launch, Signals& signals) {
  launch.mask = signals.original_mask();
  const auto [process, error] = start_process(launch);
  if (error == 0) return {.ending = signals.wait_for(process)};
  return {.ending = {error == ENOENT ? 127 : 126},
          .launch_error = fmt::format("Cannot run {}: {}.", launch.command[0],
                                      error == ENOENT ? "command not found" : error_text(error))};
}

}  // namespace perwatt
