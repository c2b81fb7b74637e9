// The options that say what of the node a command meters and may change.
#pragma once

#include "cli/command.hpp"
#include "sensors/sensor.hpp"

namespace perwatt::cli {

void declare_sensor_options(Arguments& arguments, SensorOptions& options);
void declare_whole_node(Arguments& arguments, bool& value);

/// The host with this job's share of it, or with all of it.
[[nodiscard]] Host job_host(const Context& context, bool has_whole_node);

}  // namespace perwatt::cli
