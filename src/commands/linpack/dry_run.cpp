#include "commands/linpack/options.hpp"

namespace perwatt::cli {

Json predicted_solve(const LinpackJob& job, const linpack::Config& plan) {
  // The nodes that are planned for may have more memory than this one.
  linpack::Resources ample = job.resources;
  ample.memory.available = 1e18;
  const linpack::Grid grid = lay_out(plan, ample);
  const linpack::KernelRates rates = measure_rates(grid, ample);
  const linpack::TimeBudget budget =
      predict_time(grid, footprint_of(grid, job.resources), rates, job.network);
  Json entry = job.solve_fields(grid, expected_traffic(grid));
  entry.update(
      Json{{"nodes", job.nodes},
           {"fits", entry["rank_host_bytes"] <= job.resources.memory.available},
           {"latency_s", job.network.latency},
           {"node_bandwidth_gb_s", job.network.bytes_per_s * job.ranks_on_node / 1e9},
           {"measured_product_gflops", rates.product / 1e9},
           {"predicted_time_s", budget.total()},
           {"predicted_gflops", linpack::flop_count(plan.n) / budget.total().value / 1e9}});
  entry["predicted_parts_s"] = {{"products", budget.products},
                                {"other_arithmetic", budget.other_arithmetic},
                                {"waiting_for_panels", budget.panel_chain},
                                {"waiting_for_the_network", budget.network},
                                {"substitution", budget.substitution}};
  return entry;
}

}  // namespace perwatt::cli
