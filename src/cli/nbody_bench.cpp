#include <fmt/format.h>

#include <cmath>

#include "cli/nbody_options.hpp"
#include "cli/output.hpp"
#include "core/registry.hpp"
#include "harness/harness.hpp"
#include "perwatt/regions.hpp"
#include "report/progress.hpp"
#include "report/terminal_text.hpp"
#include "workloads/nbody/checks.hpp"
#include "workloads/nbody/leapfrog.hpp"
#include "workloads/nbody/reference.hpp"
#include "workloads/nbody/simulation.hpp"
#include "workloads/nbody/spheres.hpp"

namespace perwatt::cli {
namespace {

using nbody::Kernel;

/// In place of the reason for an absence.
constexpr const char* it_failed = "It failed.";

class NbodyBenchCommand {
 public:
  explicit NbodyBenchCommand(Arguments& arguments)
      : options_(
            arguments,
            "cpu, cuda, hip, sycl, kokkos, openmp, openacc, or all (default: the GPU, else cpu)",
            "Particles (default: 32768 on a CPU, 1048576 on a GPU)") {
    arguments.flag("--potential", potential_, "Compute the potential too");
    arguments.integer("--runs", runs_, 1, 100'000,
                      "Report the median of so many batches (default: 3)");
    arguments.integer("--batch", batch_, 1, 1'000'000'000,
                      "Evaluations in a batch (default: about a second's worth)");
  }

  [[nodiscard]] ExitStatus run(const Context& context) const {
    return options_.workload.run(
        context, [&](const Context& own, const Cluster& cluster) { return report(own, cluster); });
  }

 private:
  [[nodiscard]] ExitStatus report(const Context& context, const Cluster& cluster) const {
    const ResultFile file{context};
    const nbody::Options options = options_.applied_to({.softening = sphere_softening}, cluster);
    if (options_.n > 0) nbody::require_room(options_.n, memory_budget(context.host));
    const NbodyBench bench{
        options.backend == "all"
            ? compare(context.host, options, cluster, file)
            : std::vector{measure(
                  open_backend(options.backend, "nbody", context.host, device_request(options)),
                  options, cluster, file, {})}};
    const bool is_right = std::ranges::all_of(bench.results, [](const NbodyResult& result) {
      return result.workload.verified || (result.absence && result.absence->reason != it_failed);
    });
    if (!cluster.is_first()) return {is_right ? 0 : 1};
    print(simulation_notice(context.host) + terminal_text(bench));
    std::vector<std::string> warnings;
    for (const NbodyResult& result : bench.results) {
      for (const std::string& warning : result.workload.measurement.warnings)
        add_once(warnings, warning);
    }
    tell(warning_lines(warnings));
    file.save(bench);
    if (!is_right)
      complain(
          "A back end that fails, or whose forces are wrong, gets no score. Suspect the compiler, "
          "the hardware, or its voltage.");
    return {is_right ? 0 : 1};
  }

  [[nodiscard]] std::vector<NbodyResult> compare(const Host& host, nbody::Options options,
                                                 const Cluster& cluster,
                                                 const ResultFile& file) const {
    if (options_.kernel || cluster.world().size() > 1)
      throw InputError(
          "--backend all runs on one rank and chooses the kernels itself; leave out the launcher "
          "and --kernel.");
    std::vector<NbodyResult> results;
    for (const Backend& backend : backends()) {
      const auto found = probe_backend(backend, "nbody", host, device_request(options));
      NbodyResult absent{{std::string{backend.name}}};
      if (const auto* absence = std::get_if<Unavailable>(&found)) absent.absence = *absence;
      for (const Kernel kernel : {Kernel::one_sided, Kernel::third_law}) {
        if (absent.absence ||
            (kernel == Kernel::third_law && backend.name != "cpu" && backend.name != "cuda"))
          break;
        options.kernel = kernel;
        try {
          results.push_back(measure(std::get<OpenBackend>(found), options, cluster, file, results));
        } catch (const InputError&) {
          throw;
        } catch (const std::exception& error) {
          absent.absence = {it_failed, error.what()};
        }
      }
      if (absent.absence) results.push_back(absent);
    }
    rank_by_rate(results);
    return results;
  }

  static void rank_by_rate(std::vector<NbodyResult>& results) {
    const auto rate = [](const NbodyResult& result) {
      return result.is_third_law() ? std::nullopt : result.per_second(result.interactions());
    };
    const auto best = rate(*std::ranges::max_element(results, {}, rate));
    for (NbodyResult& result : results) {
      if (rate(result)) result.share_of_best = *rate(result) / *best;
    }
  }

  /// By the kind of device and never by timing, so that trials do equal work.
  [[nodiscard]] long batch_for(double interactions, bool is_gpu, const Cluster& cluster,
                               bool is_tuned_cpu) const {
    if (batch_ > 0) return batch_;
    const auto cpus = cluster.world().all_gather(std::vector{affinity_mask().size()}).front();
    const double each_rank = is_gpu ? 2e12 : 3e9 * static_cast<double>(is_tuned_cpu ? cpus : 1);
    return std::lround(
        std::clamp(each_rank * cluster.world().size() / interactions, 1.0, 10'000.0));
  }

  [[nodiscard]] NbodyResult measure(const OpenBackend& backend, const nbody::Options& options,
                                    const Cluster& cluster, const ResultFile& file,
                                    const std::vector<NbodyResult>& earlier) const {
    const long n = options_.n > 0 ? options_.n : backend.device.is_gpu ? 1 << 20 : 1 << 15;
    const nbody::State start{nbody::unequal_sphere(n, options_.seed)};
    require_sound(start, options);
    ProgressLine progress{cluster.is_first()};
    progress.begin("Tuning " + backend.name);
    const auto system = make_leapfrog(start.particles, options, backend, potential_);
    const nbody::Reference reference{system->state().particles, options};
    NbodyResult result = describe(system->method(), options, n);
    result.potential = potential_;
    result.flops_per_interaction = flops_per_interaction(options.integrator, potential_);
    const long batch =
        batch_for(result.interactions(), backend.device.is_gpu, cluster, backend.module == nullptr);
    progress.begin(fmt::format("Timing {} at N = {}", backend.name, n));
    Workload workload{.backend = backend.name,
                      .flops = flops_per_evaluation(result.interactions(), result.evaluated_pairs,
                                                    options.integrator, potential_),
                      .prepare = [&] { progress.step(runs_); },
                      .execute =
                          [&] {
                            const Region region{"nbody.forces"};
                            system->evaluate(potential_, batch);
                            region.add_work(static_cast<double>(batch) * result.interactions());
                            return static_cast<double>(batch);
                          },
                      .error =
                          [&] {
                            const nbody::ForceError error =
                                reference.error_of(system->last_forces(), potential_);
                            result.median_force_error = error.median;
                            return error.worst;
                          },
                      .error_limit = nbody::error_limit(options.precision)};
    workload.checkpoint = [&](const WorkloadResult& so_far) {
      result.workload = so_far;
      file.checkpoint(NbodyBench{followed_by(earlier, result)});
    };
    result.workload = run_workload(workload, cluster, static_cast<int>(runs_));
    return result;
  }

  NbodyOptions options_;
  bool potential_ = false;
  long runs_ = 3;
  long batch_ = 0;
};

const Registration<Command> nbody_bench_command{
    {.name = "nbody bench",
     .summary = "Time direct N-body forces, and compare programming models",
     .examples = "  perwatt nbody bench\n"
                 "  perwatt nbody bench --backend all --json models.json\n"
                 "  perwatt nbody bench -n 100000 --precision double --kernel one-sided",
     .declare = declare<NbodyBenchCommand>}};

}  // namespace
}  // namespace perwatt::cli
