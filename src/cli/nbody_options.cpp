#include "cli/nbody_options.hpp"

#include <limits>

#include "workloads/nbody/checks.hpp"
#include "workloads/nbody/names.hpp"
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

NbodyResult describe(const nbody::Method& method, const nbody::Options& options, long n) {
  return {.device = method.device,
          .n = n,
          .ranks = Group{options.ranks}.size(),
          .precision = name_of(options.precision),
          .kernel = name_of(method.kernel),
          .softening = options.softening,
          .tile = method.tile,
          .targets_per_thread = method.targets_per_thread,
          .unroll = method.unroll,
          .threads = method.threads,
          .evaluated_pairs = method.evaluated_pairs,
          .flops_per_interaction = flops_per_interaction(options.integrator, false)};
}

}  // namespace perwatt::cli
