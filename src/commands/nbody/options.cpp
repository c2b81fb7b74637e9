#include "commands/nbody/options.hpp"

#include <fmt/format.h>

#include <limits>

#include "workloads/nbody/checks.hpp"
#include "workloads/nbody/names.hpp"
#include "workloads/nbody/reference.hpp"
#include "workloads/nbody/simulation.hpp"

namespace perwatt::cli {

NbodyOptions::NbodyOptions(Arguments& arguments, const char* backend_help, const char* count_help)
    : workload(arguments, backend_help) {
  arguments.integer("-n", n, 1, nbody::most_particles, count_help);
  arguments.integer("--seed", seed, 0, std::numeric_limits<long>::max(),
                    "Of the sphere (default: 1)");
  arguments.number("--softening", "LENGTH", softening, "Default: 1/64 for a sphere, 0 for a table");
  arguments.choice("--precision", names(nbody::Precision{}), precision, "Default: single");
  arguments.choice("--kernel", names(nbody::Kernel{}), kernel,
                   "Default: fastest. Only one-sided repeats bit for bit");
}

nbody::Options NbodyOptions::applied_to(nbody::Options options, const Cluster& cluster) const {
  options.softening = softening.value_or(options.softening);
  options.precision = nbody::named<nbody::Precision>(precision).value_or(options.precision);
  options.kernel = nbody::named<nbody::Kernel>(kernel).value_or(options.kernel);
  options.backend = workload.backend();
  options.threads = workload.threads();
  options.ranks = cluster.communicator();
  options.rank_on_node = cluster.rank_on_node();
  return options;
}

Workload force_workload(const nbody::Method& method, const nbody::Options& options, long n,
                        bool with_potential, const double& median_error) {
  const double interactions = static_cast<double>(n) * static_cast<double>(n);
  // This is what a one-sided kernel would have to do. A third-law kernel does less.
  const double n2_flops = interactions * flops_per_interaction(options.integrator, with_potential);
  const auto fields = [=, &median_error](const WorkloadResult& result) {
    return Json{{"unavailable", nullptr},
                {"device", method.device},
                {"n", n},
                {"ranks", Group{options.ranks}.size()},
                {"precision", name_of(options.precision)},
                {"kernel", name_of(method.kernel)},
                {"potential", with_potential},
                {"softening", options.softening},
                {"tile", method.tile},
                {"targets_per_thread", method.targets_per_thread},
                {"unroll", method.unroll},
                {"threads", method.threads},
                {"interactions_per_s", result.per_second(interactions)},
                {"evaluated_pairs_per_s", result.per_second(method.evaluated_pairs)},
                {"n2_equivalent_gflops", result.per_second(n2_flops / 1e9)},
                {"interactions_per_j", result.per_joule(interactions)},
                {"share_of_best", nullptr},
                {"median_force_error", median_error},
                {"worst_force_error", result.error}};
  };
  // Four numbers come in for each particle, and three go out.
  const double bytes =
      7.0 * static_cast<double>(n) * (options.precision == nbody::Precision::fp64 ? 8 : 4);
  return {.backend = method.backend,
          .problem = fmt::format("N = {}", n),
          .flops = flops_per_evaluation(interactions, method.evaluated_pairs, options.integrator,
                                        with_potential),
          .bytes = bytes,
          .error_limit = nbody::error_limit(options.precision),
          .suspects = "the compiler, the hardware, or its voltage",
          .fields = fields};
}

}  // namespace perwatt::cli
