#pragma once

#include "harness/workload_options.hpp"
#include "perwatt/nbody.hpp"

namespace perwatt::cli {

/// The softening length of the built-in spheres, whose size is about 1.
constexpr double sphere_softening = 1.0 / 64;

/// What `nbody bench` and `nbody run` share.
struct NbodyOptions {
  NbodyOptions(Arguments& arguments, const char* backend_help, const char* count_help);

  /// Returns `options`, changed as the command line and the launcher say.
  [[nodiscard]] nbody::Options applied_to(nbody::Options options, const Cluster& cluster) const;

  WorkloadOptions workload;
  long n = 0;
  long seed = 1;
  std::optional<double> softening;
  std::optional<std::string> precision;
  std::optional<std::string> kernel;
};

/// A workload of N-body forces, without its stages. `median_error` must outlive it.
[[nodiscard]] Workload force_workload(const nbody::Method& method, const nbody::Options& options,
                                      long n, bool with_potential, const double& median_error);

}  // namespace perwatt::cli
