#include "harness/workload.hpp"

#include <algorithm>

namespace perwatt {
namespace {

constexpr Seconds checkpoint_interval{1};

/// Of an even number it takes the slower middle one, so that time and energy come from one run.
Measurement median_run(std::vector<Measurement>& runs) {
  const auto middle = runs.begin() + std::ssize(runs) / 2;
  std::ranges::nth_element(runs, middle, {}, &Measurement::time);
  return *middle;
}

}  // namespace

WorkloadResult run_workload(const Workload& workload, const Cluster& cluster,
                            const std::function<void(const WorkloadResult&)>& checkpoint) {
  WorkloadResult result;
  std::vector<Measurement> runs;
  Seconds saved = now();
  while (std::ssize(runs) < workload.runs && result.verified) {
    if (!runs.empty() && cluster.is_first() &&
        (runs.size() == 1 || now() - saved > checkpoint_interval)) {
      result.measurement = median_run(runs);
      checkpoint(result);
      saved = now();
    }
    workload.prepare();
    result.measurement =
        runs.emplace_back(cluster.measure([&] { result.batch = workload.execute(); }));
    result.times.push_back(result.time());
    result.energies.push_back(result.energy());
    const double error = workload.error();
    result.verified = error < workload.error_limit;
    result.error = result.verified ? std::max(result.error, error) : error;
  }
  result.measurement = median_run(runs);
  result.is_finished = true;
  return result;
}

Json result_entry(const Workload& workload, const WorkloadResult& result) {
  Json entry{{"backend", workload.backend}, {"problem", workload.problem}};
  entry.update(workload.fields(result));
  entry.update(Json{{"verified", result.verified},
                    {"finished", result.is_finished},
                    {"gflops", result.per_second(workload.flops / 1e9)},
                    {"gflops_per_w", result.per_joule(workload.flops / 1e9)},
                    {"flops_per_byte", workload.flops / workload.bytes},
                    {"times_s", result.times},
                    {"energies_j", result.energies},
                    {"batch", result.batch}});
  entry.update(Json(result.measurement));
  entry.erase("regions");
  entry.update(Json{{"time_s", result.time()}, {"energy_j", result.energy()}});
  return entry;
}

}  // namespace perwatt
