#include <fmt/format.h>

#include "cli/result_file.hpp"
#include "commands/compare/comparison.hpp"
#include "core/registry.hpp"
#include "results/run_series.hpp"

namespace perwatt::cli {
namespace {

void add_measure_runs(const MeasureResult& result, StoredRuns& stored) {
  stored.command = shell_words(result.series.command);
  stored.covers = result.summary.mean.covers;
  for (const Run& run : result.series.runs) {
    if (!run.counts()) continue;
    stored.runs.push_back(run.measurement);
    if (run.metric) stored.rates.push_back(run.metric->rate);
  }
  stored.metric_unit = result.summary.metric.value_or(Metric{}).unit;
  if (stored.rates.size() != stored.runs.size()) stored.rates.clear();
}

void add_workload_runs(const std::string& command, const Json& results, StoredRuns& stored) {
  if (results.size() != 1)
    throw InputError(fmt::format("it holds {} results, not one", results.size()));
  const Json& result = results[0];
  stored.command = command;
  for (const char* key : {"n", "size", "transforms", "precision", "mixed", "real"}) {
    if (result.contains(key) && result[key] != false)
      stored.command += fmt::format(" {}={}", key, result[key].dump());
  }
  stored.covers = text_of(result.at("energy_covers"));
  for (std::size_t i = 0; result.at("verified") == true && i < result.at("times_s").size(); ++i) {
    Measurement& run = stored.runs.emplace_back();
    result.at("times_s").at(i).get_to(run.time);
    result.at("energies_j").at(i).get_to(run.energy);
  }
}

StoredRuns read_runs(const Path& file) {
  StoredRuns stored{file.string()};
  read_result(file, "a result of measure or a workload", [&](const Json& result) {
    stored.machine = machine_of(result);
    if (result.contains("results")) {
      add_workload_runs(result.at("command"), result.at("results"), stored);
    } else if (result.at("command") == "measure") {
      add_measure_runs(result.get<MeasureResult>(), stored);
    } else {
      throw InputError("it is from " + result.at("command").dump());
    }
    if (stored.runs.empty()) throw InputError("none of its runs ended well");
  });
  return stored;
}

ExitStatus run_compare(const Context& context) {
  if (context.operands.size() != 2)
    throw InputError("Name two results: the one before a change, and the one after.");
  const ResultFile file{context};
  const Comparison comparison =
      compare(read_runs(context.operands[0]), read_runs(context.operands[1]));
  file.show_and_save(file.result("compare", comparison));
  return {};
}

const Registration<Command> compare_command{
    {.name = "compare",
     .summary = "Say whether a change saved time or energy, from two results of measure or linpack",
     .examples = "  perwatt measure --runs 5 --json before.json -- ./old\n"
                 "  perwatt measure --runs 5 --json after.json -- ./new\n"
                 "  perwatt compare before.json after.json",
     .operands = "A.json B.json",
     .declare = [](Arguments&) -> Action { return run_compare; }}};

}  // namespace
}  // namespace perwatt::cli
