#include "harness/benchmark.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/cpu_set.hpp"

namespace perwatt::cli {

long Harness::repeats_for(long chosen, double work, bool is_gpu, const WorkBudget& budget) const {
  if (chosen > 0) return chosen;
  const auto cpus = static_cast<double>(affinity_mask().size());
  const double total = cluster_.world().sum(is_gpu ? budget.of_gpu : budget.of_each_cpu * cpus);
  return std::lround(std::clamp(total / work, 1.0, budget.most_repeats));
}

WorkloadResult Harness::run(const Workload& workload) {
  WorkloadResult result = run_workload(workload, cluster_, [&](const WorkloadResult& so_far) {
    Json body = body_;
    body["results"].push_back(result_entry(workload, so_far));
    file_.checkpoint(file_.result(command_, body));
  });
  if (cluster_.is_first()) body_["results"].push_back(result_entry(workload, result));
  if (!result.verified)
    fail("The answer is wrong, so it gets no score. Suspect " + workload.suspects + ".");
  return result;
}

void Harness::end_case(bool prints_section) {
  has_failed_ = has_failed_ || !failures_.empty();
  if (!cluster_.is_first()) return;
  Json result = file_.result(command_, body_);
  file_.checkpoint(result);
  Json& entries = result["results"];
  const auto printed = std::exchange(printed_entries_, std::ssize(entries));
  entries.erase(entries.begin(), entries.begin() + printed);
  const report::Section section = report::section_of(result);
  if (prints_section) {
    if (printed_cases_++ > 0) print("\n");
    show(section);
  } else {
    warn(section.warnings);
  }
  for (const std::string& failure : std::exchange(failures_, {})) complain(failure);
}

ExitStatus Harness::finish() {
  const Json result = file_.result(command_, body_);
  if (printed_cases_ > 1) {
    const report::Section all = report::section_of(result);
    show({.conclusion = all.conclusion,
          .prints_conclusion = true,
          .tables = all.tables,
          .notes = all.notes,
          .bases = all.bases});
  }
  file_.save(result);
  return {has_failed_ ? 1 : 0};
}

}  // namespace perwatt::cli
