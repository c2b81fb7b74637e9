#include "results/measurement_json.hpp"
#include "results/nbody_result.hpp"
#include "results/result_json.hpp"

namespace perwatt {
namespace {

/// The keys that every workload has, after its `own`.
Json entry(const WorkloadResult& workload, const Json& own) {
  Json result{{"backend", workload.backend}};
  result.update(own);
  result.update(Json{{"verified", workload.verified},
                     {"finished", workload.is_finished},
                     {"gflops", encode(workload.gflops)},
                     {"gflops_per_w", encode(workload.gflops_per_w)},
                     {"times_s", encode(workload.times)},
                     {"energies_j", encode(workload.energies)},
                     {"batch", workload.batch}});
  result.update(encode(workload.measurement));
  result.erase("regions");
  result["time_s"] = encode(workload.time());
  result["energy_j"] = encode(workload.energy());
  return result;
}

Json entry(const NbodyResult& nbody) {
  if (nbody.absence) {
    Json absent{{"backend", nbody.workload.backend},
                {"unavailable", nbody.absence->text()},
                {"verified", false}};
    for (const char* key : {"time_s", "gflops", "energy_j", "gflops_per_w", "interactions_per_s"})
      absent[key] = {};
    return absent;
  }
  return entry(nbody.workload,
               {{"unavailable", {}},
                {"device", nbody.device},
                {"n", nbody.n},
                {"ranks", nbody.ranks},
                {"precision", nbody.precision},
                {"kernel", nbody.kernel},
                {"potential", nbody.potential},
                {"softening", nbody.softening},
                {"tile", nbody.tile},
                {"targets_per_thread", nbody.targets_per_thread},
                {"unroll", nbody.unroll},
                {"threads", nbody.threads},
                {"interactions_per_s", encode(nbody.per_second(nbody.interactions()))},
                {"evaluated_pairs_per_s", encode(nbody.per_second(nbody.evaluated_pairs))},
                {"n2_equivalent_gflops", encode(nbody.equivalent_gflops())},
                {"interactions_per_j", encode(nbody.interactions_per_j())},
                {"share_of_best", encode(nbody.share_of_best)},
                {"median_force_error", nbody.median_force_error},
                {"worst_force_error", nbody.workload.error}});
}

Json entry(const LinpackShape& shape) {
  return {{"backend", shape.backend},
          {"device", shape.device},
          {"n", shape.n},
          {"block_size", shape.block_size},
          {"p", shape.p},
          {"q", shape.q},
          {"threads", shape.threads},
          {"mixed", shape.is_mixed},
          {"rank_host_bytes", shape.host_bytes},
          {"rank_gpu_bytes", shape.gpu_bytes},
          {"resident_share", encode(shape.resident_share)},
          {"messages", shape.messages},
          {"message_bytes", shape.message_bytes}};
}

}  // namespace

std::string result_json(const Machine& machine, const std::vector<LinpackResult>& solves) {
  Json results = Json::array();
  for (const LinpackResult& solve : solves) {
    const auto &rate = solve.workload.gflops, &peak = solve.peak_gflops;
    Json own = entry(solve.shape);
    own.update(Json{{"simd_target", solve.simd_target},
                    {"blas", encode(solve.blas)},
                    {"residual", solve.workload.error},
                    {"refinements", encode(solve.refinements)},
                    {"cpu_share", encode(solve.cpu_share)},
                    {"peak_gflops", encode(peak)},
                    {"share_of_peak", rate && peak ? Json(*rate / *peak) : Json{}}});
    results.push_back(entry(solve.workload, own));
  }
  return document("linpack", machine, {{"results", results}});
}

std::string result_json(const Machine& machine, const std::vector<LinpackForecast>& forecasts) {
  Json plans = Json::array();
  for (const LinpackForecast& forecast : forecasts) {
    Json plan = entry(forecast.shape);
    plan.update(Json{{"nodes", forecast.nodes},
                     {"fits", forecast.fits},
                     {"latency_s", forecast.latency.value},
                     {"node_bandwidth_gb_s", forecast.node_bytes_per_s / 1e9},
                     {"measured_product_gflops", forecast.product_gflops},
                     {"predicted_time_s", forecast.time.value},
                     {"predicted_gflops", forecast.gflops}});
    for (const auto& [name, time] : forecast.parts) plan["predicted_parts_s"][name] = time.value;
    plans.push_back(plan);
  }
  return document("linpack", machine, {{"results", Json::array()}, {"plans", plans}});
}

std::string result_json(const Machine& machine, const std::vector<FftResult>& sizes) {
  Json results = Json::array();
  for (const FftResult& fft : sizes) {
    results.push_back(entry(fft.workload, {{"device", fft.device},
                                           {"size", fft.size},
                                           {"transforms", fft.transforms},
                                           {"ranks", fft.ranks},
                                           {"precision", fft.is_single ? "single" : "double"},
                                           {"real", fft.is_real},
                                           {"inverse", fft.is_inverse},
                                           {"in_place", fft.in_place},
                                           {"bandwidth_gb_s", encode(fft.bandwidth_gb_s())},
                                           {"error", fft.workload.error},
                                           {"workspace_bytes", fft.workspace_bytes},
                                           {"plan_origin", fft.origin},
                                           {"planning_time_s", fft.planning_time.value},
                                           {"plan", fft.plan}}));
  }
  return document("fft", machine, {{"results", results}});
}

std::string result_json(const Machine& machine, const SpmvStudy& study) {
  Json results = Json::array();
  for (const SpmvResult& spmv : study.results) {
    const MatrixShape& shape = spmv.shape;
    results.push_back(
        entry(spmv.workload, {{"device", spmv.device},
                              {"matrix", shape.name},
                              {"rows", shape.rows},
                              {"columns", shape.columns},
                              {"entries", shape.entries},
                              {"complex", shape.is_complex},
                              {"empty_rows", shape.empty_rows},
                              {"longest_row", shape.longest_row},
                              {"mean_row", shape.mean_row},
                              {"row_deviation", shape.row_deviation},
                              {"scatter", shape.scatter},
                              {"ranks", spmv.ranks},
                              {"precision", spmv.is_single ? "single" : "double"},
                              {"layout", spmv.layout},
                              {"reason", spmv.reason},
                              {"chosen", spmv.is_chosen},
                              {"stored_bytes", spmv.stored_bytes},
                              {"csr_bytes", spmv.csr_bytes},
                              {"analysis_time_s", spmv.analysis_time.value},
                              {"products_to_repay", encode(spmv.products_to_repay())},
                              {"bandwidth_gb_s", encode(spmv.bandwidth_gb_s())},
                              {"memory_bandwidth_gb_s", spmv.memory_bytes_per_s / 1e9},
                              {"bandwidth_share", encode(spmv.bandwidth_share())},
                              {"error", spmv.workload.error}}));
  }
  return document(
      "spmv", machine,
      {{"slowest_over_fastest", encode(study.slowest_over_fastest())}, {"results", results}});
}

std::string result_json(const Machine& machine, const NbodyBench& bench) {
  Json results = Json::array();
  for (const NbodyResult& result : bench.results) results.push_back(entry(result));
  return document("nbody", machine, {{"mode", "bench"}, {"results", results}});
}

std::string result_json(const Machine& machine, const NbodyRun& run) {
  Json history = Json::array();
  for (const Conservation& pause : run.history) {
    history.push_back({{"step", pause.step},
                       {"time", pause.time},
                       {"energy", pause.energy},
                       {"energy_error", pause.energy_error},
                       {"momentum_error", pause.momentum_error}});
  }
  const Measurement& whole = run.forces.workload.measurement;
  return document("nbody", machine,
                  {{"mode", "run"},
                   {"integrator", run.integrator},
                   {"time_step", run.time_step},
                   {"run_time_s", encode(whole.time)},
                   {"run_energy_j", encode(whole.energy)},
                   {"energy_error", run.history.back().energy_error},
                   {"worst_energy_error", run.worst_energy_error},
                   {"momentum_error", run.history.back().momentum_error},
                   {"snapshot_folder", encode(run.folder)},
                   {"history", history},
                   {"results", Json::array({entry(run.forces)})}});
}

}  // namespace perwatt
