#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/text.hpp"
#include "report/figures.hpp"
#include "report/terminal_text.hpp"

namespace perwatt {
namespace {

std::string rate(const std::optional<double>& value) {
  return value ? fmt::format("{:.3e}", *value) : "-";
}

std::string heading(const NbodyResult& nbody) {
  return printable(fmt::format("N = {}, {} precision, softening {}, {} on {}{}", nbody.n,
                               nbody.precision, nbody.softening, nbody.workload.backend,
                               nbody.device,
                               nbody.ranks > 1 ? ", " + count_of(nbody.ranks, "rank") : ""));
}

std::vector<Row> force_rows(const NbodyResult& nbody) {
  const std::string shape =
      nbody.tile == 0 ? ""
                      : fmt::format("tile {}, {} per thread, unrolled {}, ", nbody.tile,
                                    count_of(nbody.targets_per_thread, "target"), nbody.unroll);
  std::vector<Row> rows{
      {"kernel", fmt::format("{}{}: {}{}", nbody.kernel, nbody.potential ? " with potential" : "",
                             shape, count_of(nbody.threads, "thread"))},
      {"force error", fmt::format("{:.2e} (median, against FP64), {}", nbody.median_force_error,
                                  nbody.workload.verified ? "PASSED" : "FAILED")}};
  if (!nbody.workload.verified) return rows;
  rows.push_back(
      {"rate", fmt::format("{} {}/s, {} Gflop/s", rate(nbody.per_second(nbody.evaluated_pairs)),
                           nbody.is_third_law() ? "evaluated pairs" : "interactions",
                           figure(*nbody.workload.gflops))});
  if (nbody.is_third_law()) {
    rows.push_back({"N²-equivalent", fmt::format("{} interactions/s, {} Gflop/s",
                                                 rate(nbody.per_second(nbody.interactions())),
                                                 figure(*nbody.equivalent_gflops()))});
  }
  if (const auto efficiency = nbody.interactions_per_j())
    rows.push_back({"efficiency", rate(efficiency) + " interactions/J"});
  return rows;
}

Row comparison_row(const NbodyResult& nbody) {
  const auto& share = nbody.share_of_best;
  return {nbody.workload.backend,
          std::to_string(nbody.n),
          rate(nbody.per_second(nbody.interactions())),
          nbody.is_third_law() ? rate(nbody.per_second(nbody.evaluated_pairs))
          : share              ? fmt::format("{:.3g}%", 100 * *share)
                               : "-",
          rate(nbody.interactions_per_j()),
          nbody.workload.verified ? fmt::format("{:.1e}", nbody.median_force_error) : "FAILED",
          nbody.device};
}

std::string comparison_text(const std::vector<NbodyResult>& results) {
  std::vector<Row> models{
      {"back end", "N", "interactions/s", "of the best", "per joule", "force error", "device"}};
  std::vector<Row> third_law{
      {"third law", "N", "N²-equivalent/s", "pairs/s", "per joule", "force error", "device"}};
  std::vector<std::string> notes;
  for (const NbodyResult& nbody : results) {
    if (nbody.absence) {
      models.push_back({nbody.workload.backend, "-", "-", "-", "-", "-", nbody.absence->text()});
      continue;
    }
    (nbody.is_third_law() ? third_law : models).push_back(comparison_row(nbody));
    const Measurement& metered = nbody.workload.measurement;
    add_once(notes, metered.energy ? fmt::format("Energy covers {}.",
                                                 coverage_text(metered.covers, metered.omits))
                                   : "Energy is not measured. " + metered.why_no_energy.text());
  }
  if (third_law.size() > 1) {
    models.emplace_back();
    std::ranges::move(third_law, std::back_inserter(models));
  }
  return fmt::format("N-body forces{}: one-sided kernels, {} precision\n{}\n{}\n",
                     results[0].potential ? " and potential" : "", results[0].precision,
                     table(models, "lrrrrrl"), join(notes, "\n"));
}

std::string gigabytes(double bytes) { return figure(bytes / 1e9) + " GB"; }

std::string heading(const LinpackShape& shape, const std::string& processor) {
  const bool has_ranks = shape.p * shape.q > 1;
  return fmt::format("{}: N = {}, block {}, {}{}, {}",
                     shape.is_mixed ? "Mixed-precision LINPACK, not a TOP500 result" : "LINPACK",
                     shape.n, shape.block_size,
                     has_ranks ? fmt::format("{} × {} ranks of ", shape.p, shape.q) : "",
                     count_of(shape.threads, "thread"), printable(processor));
}

Row matrix_row(const LinpackShape& shape, const std::optional<double>& cpu_share) {
  if (shape.resident_share >= 1) return {"matrix", "on the GPU"};
  return {
      "matrix",
      fmt::format(
          "{:.0f}% on the GPU, the rest streamed{}", 100 * shape.resident_share.value_or(0),
          cpu_share ? fmt::format("; the CPUs did {:.1f}% of the work", 100 * *cpu_share) : "")};
}

}  // namespace

Row time_row(const WorkloadResult& workload) {
  const auto repeats = workload.times.size();
  return {"time",
          figure(workload.time()) + (repeats > 1 ? fmt::format(" (median of {})", repeats) : "")};
}

void add_energy_rows(const WorkloadResult& workload, double share, std::vector<Row>& rows) {
  Measurement part = workload.measurement;
  part.time = part.time * share;
  if (part.energy) part.energy = *part.energy * share;
  std::ranges::move(energy_rows(part, std::nullopt), std::back_inserter(rows));
}

std::string terminal_text(const LinpackResult& linpack) {
  const WorkloadResult& workload = linpack.workload;
  std::vector<Row> rows{{"residual", fmt::format("{:.4g}, {} (HPL's limit is 16)", workload.error,
                                                 workload.verified ? "PASSED" : "FAILED")},
                        time_row(workload)};
  if (linpack.refinements)
    rows.push_back({"refinement", count_of(*linpack.refinements, "iteration") +
                                      " in FP64, after an FP32 factorisation"});
  if (linpack.shape.resident_share) rows.push_back(matrix_row(linpack.shape, linpack.cpu_share));
  if (const auto& gflops = workload.gflops, &peak = linpack.peak_gflops; gflops) {
    rows.push_back({"rate", figure(*gflops) + " Gflop/s" +
                                (peak ? fmt::format(", {:.1f}% of the measured FMA peak of {}",
                                                    100 * *gflops / *peak, figure(*peak))
                                      : "")});
  }
  add_energy_rows(workload, 1, rows);
  if (workload.gflops_per_w) {
    rows.push_back({"efficiency", figure(*workload.gflops_per_w) + " Gflop/s per watt"});
  }
  return heading(linpack.shape,
                 linpack.shape.resident_share ? linpack.shape.device : linpack.simd_target) +
         (linpack.blas.empty() ? "" : ", update by " + linpack.blas) + "\n" + table(rows, "ll");
}

std::string terminal_text(const LinpackForecast& forecast) {
  const LinpackShape& shape = forecast.shape;
  std::vector<Row> rows{
      {"each rank",
       gigabytes(shape.host_bytes) + " of host memory" +
           (shape.resident_share ? ", " + gigabytes(shape.gpu_bytes) + " on its GPU" : "")}};
  if (!forecast.fits) rows.push_back({"", "which is more than this node has free"});
  if (shape.resident_share) rows.push_back(matrix_row(shape, {}));
  rows.push_back({"measured", figure(forecast.product_gflops) + " Gflop/s in one rank's products"});
  if (shape.p * shape.q > 1) {
    rows.push_back(
        {"assumed", fmt::format("{} like this one, with a latency of {} and {} GB/s each",
                                count_of(forecast.nodes, "node"), figure(forecast.latency),
                                figure(forecast.node_bytes_per_s / 1e9))});
    rows.push_back({"messages", fmt::format("{:.0f}, of {} in all", shape.messages,
                                            gigabytes(shape.message_bytes))});
  }
  rows.push_back(
      {"predicted", fmt::format("{}, {} Gflop/s{}", figure(forecast.time), figure(forecast.gflops),
                                shape.is_mixed ? ", without the refinement" : "")});
  for (const auto& [name, time] : forecast.parts)
    rows.push_back(
        {"", fmt::format("{:5.1f}% {}", 100 * (time / forecast.time), replaced(name, "_", " "))});
  return "Dry run. " + heading(shape, shape.backend) + "\n" + table(rows, "ll");
}

std::string terminal_text(const FftResult& fft) {
  const WorkloadResult& workload = fft.workload;
  std::vector<Row> rows{{"plan", fmt::format("{}, in {}", fft.origin, figure(fft.planning_time))}};
  for (const std::string& pass : fft.plan) rows.push_back({"", pass});
  rows.push_back({"error", fmt::format("{:.1e} (relative, L2), {}", workload.error,
                                       workload.verified ? "PASSED" : "FAILED")});
  rows.push_back(time_row(workload));
  if (workload.gflops)
    rows.push_back({"rate", fmt::format("{} Gflop/s, {} GB/s", figure(*workload.gflops),
                                        figure(*fft.bandwidth_gb_s()))});
  add_energy_rows(workload, 1 / workload.batch, rows);
  if (workload.gflops_per_w)
    rows.push_back({"efficiency", figure(*workload.gflops_per_w) + " Gflop/s per watt"});
  return fmt::format("FFT {}{}: {} {}, {} precision{}, on {}{}\n", fmt::join(fft.size, "x"),
                     fft.transforms > 1 ? fmt::format(", batch {}", fft.transforms) : "",
                     fft.is_inverse ? "inverse" : "forward", fft.is_real ? "real" : "complex",
                     fft.is_single ? "single" : "double", fft.in_place ? ", in place" : "",
                     printable(fft.device),
                     fft.ranks > 1 ? ", " + count_of(fft.ranks, "rank") : "") +
         table(rows, "ll");
}

std::string terminal_text(const NbodyBench& bench) {
  if (bench.results.size() > 1) return comparison_text(bench.results);
  const NbodyResult& nbody = bench.results[0];
  std::vector<Row> rows = force_rows(nbody);
  rows.push_back(time_row(nbody.workload));
  add_energy_rows(nbody.workload, 1 / nbody.workload.batch, rows);
  return fmt::format("N-body forces: {}\n", heading(nbody)) + table(rows, "ll");
}

std::string terminal_text(const NbodyRun& run) {
  const Conservation &first = run.history.front(), &last = run.history.back();
  std::vector<Row> rows{
      {"simulated", fmt::format("time {:.6g} to {:.6g}, in {} of {}{}", first.time, last.time,
                                count_of(last.step - first.step, "step"),
                                run.integrator == "hermite" ? "at most " : "", run.time_step)},
      {"energy error", fmt::format("{:.2e} at the end, {:.2e} at the worst", last.energy_error,
                                   run.worst_energy_error)},
      {"momentum error", fmt::format("{:.2e}", last.momentum_error)}};
  std::ranges::move(force_rows(run.forces), std::back_inserter(rows));
  rows.push_back({"time", figure(run.forces.workload.measurement.time)});
  add_energy_rows(run.forces.workload, 1, rows);
  rows.push_back({"snapshots", run.folder.empty()
                                   ? "none; --output FOLDER keeps them"
                                   : fmt::format("{} in {}", run.snapshots, run.folder)});
  return fmt::format("N-body {}: {}\n", run.integrator, heading(run.forces)) + table(rows, "ll");
}

}  // namespace perwatt
