#include "cli/linpack_options.hpp"

namespace perwatt::cli {

LinpackForecast forecast(const LinpackJob& job, const linpack::Config& plan) {
  // The nodes that are planned for may have more memory than this one.
  linpack::Resources ample = job.resources;
  ample.memory.available = 1e18;
  const linpack::Grid grid = lay_out(plan, ample);
  const linpack::KernelRates rates = measure_rates(grid, ample);
  const linpack::TimeBudget budget =
      predict_time(grid, footprint_of(grid, job.resources), rates, job.network);
  LinpackForecast result{job.shape_of(grid),
                         job.nodes,
                         job.network.latency,
                         job.network.bytes_per_s * job.ranks_on_node,
                         rates.product / 1e9,
                         budget.total(),
                         linpack::flop_count(plan.n) / budget.total().value / 1e9,
                         {{"products", budget.products},
                          {"other_arithmetic", budget.other_arithmetic},
                          {"waiting_for_panels", budget.panel_chain},
                          {"waiting_for_the_network", budget.network},
                          {"substitution", budget.substitution}}};
  const Traffic traffic = expected_traffic(grid);
  result.shape.messages = traffic.messages, result.shape.message_bytes = traffic.bytes;
  result.fits = result.shape.host_bytes <= job.resources.memory.available;
  return result;
}

}  // namespace perwatt::cli
