#include <fmt/format.h>

#include <numeric>

#include "backends/cpu/fma_peak.hpp"
#include "cli/hpl_output.hpp"
#include "cli/linpack_options.hpp"
#include "cli/output.hpp"
#include "core/registry.hpp"
#include "harness/harness.hpp"
#include "report/progress.hpp"
#include "report/terminal_text.hpp"
#include "workloads/linpack/residual.hpp"

namespace perwatt::cli {
namespace {

/// One plan, on the ranks that its grid has. The others only keep time with them.
class LinpackSolve {
 public:
  LinpackSolve(const LinpackJob& job, const linpack::Config& plan, const Cluster& cluster)
      : job_(job), plan_(plan), cluster_(cluster), progress_(cluster.is_first()) {
    progress_.begin("Allocating the matrix");
    if (cluster.world().rank() >= plan.p * plan.q) return;
    solver_.emplace(plan, job.resources, cluster.communicator(), job.threads);
    system_ = solver_->benchmark_system();
  }

  /// Whole on the first rank only.
  LinpackResult run(HplRun& log, const Checkpoint<LinpackResult>& checkpoint) {
    const double threshold = job_.hpl ? job_.hpl->threshold : 0;
    const Workload workload{.backend = job_.backend.name,
                            .flops = linpack::flop_count(plan_.n),
                            .prepare = [&] { load(); },
                            .execute = [&] { return solve(log), 1; },
                            .error = [&] { return residual(); },
                            .error_limit = threshold > 0
                                               ? std::min(threshold, linpack::residual_limit)
                                               : linpack::residual_limit};
    // Before and after, since an idle CPU starts slow and a neighbour can spoil one attempt.
    const auto first_peak = peak();
    const LinpackResult begun{.shape = solver_ ? job_.shape_of(solver_->grid()) : LinpackShape{},
                              .simd_target = cpu::simd_target(),
                              .blas = plan_.blas_library,
                              .peak_gflops = first_peak};
    LinpackResult result = with_workload(begun, workload, cluster_, job_.runs, checkpoint);
    if (!solver_) return result;
    result.peak_gflops = std::max(first_peak, peak());
    const Traffic traffic = solver_->traffic();
    result.shape.messages = traffic.messages, result.shape.message_bytes = traffic.bytes;
    if (plan_.is_mixed) result.refinements = solver_->refinements();
    if (solver_->footprint().streams())
      result.cpu_share = solver_->kernels().flops_on_host() * plan_.p * plan_.q / workload.flops;
    return result;
  }

 private:
  void load() {
    progress_.begin("Generating the matrix");
    if (solver_) solver_->load(system_);
    progress_.begin(fmt::format("Solving for N = {}", plan_.n));
  }

  void solve(HplRun& log) {
    log.start = std::chrono::system_clock::now();
    if (solver_) x_ = solver_->solve([&](double done) { progress_.update(done); });
    log.end = std::chrono::system_clock::now();
  }

  double residual() {
    progress_.begin("Checking the solution");
    double residual = solver_ ? solver_->residual(system_, x_) : 0;
    cluster_.world().broadcast(std::as_writable_bytes(std::span{&residual, 1}), 0);
    return residual;
  }

  std::optional<double> peak() {
    if (!solver_ || plan_.is_mixed || job_.backend.device.is_gpu || job_.hpl) return std::nullopt;
    return cpu::measure_fma_peak(solver_->pool(), solver_->ranks());
  }

  const LinpackJob& job_;
  const linpack::Config& plan_;
  const Cluster& cluster_;
  ProgressLine progress_;
  std::optional<linpack::Solver> solver_;
  linpack::HplSystem system_{0};
  std::vector<double> x_;
};

std::string why_no_score(const LinpackResult& result) {
  if (result.workload.error < linpack::residual_limit)
    return "The residual is above the threshold of the HPL.dat.";
  if (result.refinements) {
    return fmt::format(
        "The refinement did not converge in {} iterations, so it gets no score. "
        "Suspect the hardware, or its voltage.",
        *result.refinements);
  }
  return fmt::format(
      "The solution is wrong, so it gets no score. Suspect {}.",
      result.blas.empty() ? "the hardware, or its voltage" : "the BLAS, or the hardware");
}

ExitStatus solve_all(const LinpackJob& job, const Context& context, const Cluster& cluster) {
  const ResultFile file{context};
  std::optional<HplOutput> hpl;
  if (job.hpl && cluster.is_first())
    hpl.emplace(*job.hpl, fmt::format("{}Rank 0 runs on {}.\n", simulation_notice(context.host),
                                      job.backend.device.name));
  std::vector<LinpackResult> results;
  ExitStatus exit_status;
  for (const linpack::Config& plan : job.plans) {
    HplRun log{.nb = plan.block};
    const auto checkpoint = [&](const LinpackResult& so_far) {
      file.checkpoint(followed_by(results, so_far));
    };
    const LinpackResult& result =
        results.emplace_back(LinpackSolve{job, plan, cluster}.run(log, checkpoint));
    if (!result.workload.verified) exit_status = {1};
    if (!cluster.is_first()) continue;
    hpl ? hpl->add(log, result) : print(simulation_notice(context.host) + terminal_text(result));
    tell(warning_lines(result.workload.measurement.warnings));
    if (!result.workload.verified) complain(why_no_score(result));
    results.size() < job.plans.size() ? file.checkpoint(results) : file.save(results);
  }
  if (hpl) hpl->close();
  return exit_status;
}

ExitStatus forecast_all(const LinpackJob& job, const Context& context, const Cluster& cluster) {
  if (!cluster.is_first()) return {};
  const ResultFile file{context};
  std::vector<LinpackForecast> forecasts;
  print(simulation_notice(context.host));
  for (const linpack::Config& plan : job.plans)
    print(terminal_text(forecasts.emplace_back(forecast(job, plan))));
  file.save(forecasts);
  return {};
}

class Linpack {
 public:
  explicit Linpack(Arguments& arguments) : options_(arguments) {}

  [[nodiscard]] ExitStatus run(const Context& context) const {
    return options_.workload().run(context, [&](const Context& own, const Cluster& cluster) {
      return (options_.is_dry_run() ? forecast_all : solve_all)(options_.job(own.host, cluster),
                                                                own, cluster);
    });
  }

 private:
  LinpackOptions options_;
};

const Registration<Command> linpack_command{
    {.name = "linpack",
     .summary = "Solve HPL's dense system, and report Gflop/s and Gflop/s per watt",
     .examples = "  perwatt linpack\n"
                 "  perwatt linpack -n 20000 --threads 16 --json result.json\n"
                 "  mpirun -n 4 --bind-to none perwatt linpack --memory 80%\n"
                 "  srun --mpi=pmix perwatt linpack --hpl-dat HPL.dat\n"
                 "  perwatt linpack --dry-run --nodes 1000 --memory 80% --bandwidth 200Gb/s",
     .declare = declare<Linpack>}};

}  // namespace
}  // namespace perwatt::cli
