#include "cli/node_options.hpp"

#include "job/node_share.hpp"

namespace perwatt::cli {

void declare_sensor_options(Arguments& arguments, SensorOptions& options) {
  arguments.text("--meter-command", "COMMAND", options.meter_command,
                 "A shell command that prints the node's power in watts");
  arguments.texts("--ignore-sensor", "NAME", options.ignored, "Leave a sensor or a source out");
}

void declare_whole_node(Arguments& arguments, bool& value) {
  arguments.flag("--whole-node", value, "The node is yours alone: knobs may reach all of its CPUs");
}

Host job_host(const Context& context, bool has_whole_node) {
  return with_node_share(context.host, context.host.job().rank_resources, has_whole_node);
}

}  // namespace perwatt::cli
