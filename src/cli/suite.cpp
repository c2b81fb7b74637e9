#include <fmt/format.h>

#include "cli/output.hpp"
#include "cli/run_options.hpp"
#include "cli/tune_options.hpp"
#include "cli/workload_options.hpp"
#include "core/registry.hpp"
#include "report/progress.hpp"
#include "report/suite_text.hpp"
#include "report/terminal_text.hpp"
#include "suite/findings.hpp"
#include "suite/sweep.hpp"
#include "suite/transport.hpp"

namespace perwatt::cli {
namespace {

/// A result and its report are what the suite is for, so they have names by default.
Context with_suite_files(Context context) {
  const Path json = context.json.value_or("perwatt-suite-" + unique_stamp() + ".json");
  context.json = json;
  if (!context.html) {
    context.html = json.extension() == ".json" ? Path{json}.replace_extension(".html").string()
                                               : "perwatt-suite-" + unique_stamp() + ".html";
  }
  return context;
}

class SuiteCommand {
 public:
  explicit SuiteCommand(Arguments& arguments) {
    arguments.flag("--full", is_full_, "Acceptance sizes, with LINPACK in 80% of the memory");
    arguments.flag("--small", is_small_, "Tiny sizes, to see in seconds that everything runs");
    arguments.choice("--backend", {"cpu", "cuda"}, backend_, "Only these devices (default: all)");
    arguments.texts("--over", "KNOB[=V1,V2,...]", over_, "Recommend a default for this knob");
    arguments.text("--max-slowdown", "5%|none", max_slowdown_, "Of any workload (default: 5%)");
    arguments.text("--base-power", "200W", base_power_,
                   "What a node draws that the meter does not see");
    arguments.number("--settle", "SECONDS", settling_,
                     "How long temperatures must hold still (default: 30)");
    arguments.integer("--confirm", pairs_, 2, 1000,
                      "Pairs of fresh runs that test the winner (default: 2 to 10, as needed)");
    declare_whole_node(arguments, whole_node_);
    declare_sensor_options(arguments, sensors_);
    arguments.flag("--survey-gpus", surveys_gpus_, "");
  }

  [[nodiscard]] ExitStatus run(const Context& context) const {
    if (surveys_gpus_) {
      const Json gpus{{"gpus", Json::parse(packed(survey_gpus(context.host)))}};
      ResultFile{context}.write(document("suite", describe_machine(context.host), gpus));
      return {};
    }
    if (is_full_ && is_small_) throw UsageError("Choose one of --full and --small.");
    if (settling_.value_or(0) < 0) throw UsageError("--settle cannot be negative.");
    if (over_.empty() && (max_slowdown_ || base_power_ || settling_))
      throw UsageError("--max-slowdown, --base-power and --settle go with --over.");
    Signals signals;
    return run_on_ranks(
        with_suite_files(context), std::nullopt, [&](const Context& own, const Cluster& cluster) {
          if (cluster.ranks_on_node() > 1) {
            throw InputError(
                "The suite takes one rank on each node: use srun --ntasks-per-node=1, or "
                "mpirun --map-by ppr:1:node --bind-to none.");
          }
          return report(own, cluster, signals);
        });
  }

 private:
  [[nodiscard]] ExitStatus report(const Context& context, const Cluster& cluster,
                                  Signals& signals) const {
    const ResultFile file{context};
    Suite suite{is_full_ ? "full" : is_small_ ? "small" : "quick"};
    ExitStatus exit_status;
    try {
      measure(context, cluster, signals, suite, [&] {
        conclude(suite);
        file.checkpoint(suite);
      });
      suite.is_finished = true;
    } catch (const Interrupted& interrupted) {
      if (suite.nodes.empty() || cluster.communicator() != nullptr) throw Error("Interrupted.");
      exit_status = killed_by(interrupted.signal);
    }
    conclude(suite);
    if (suite.is_finished && has_failure(suite)) exit_status = {1};
    if (!cluster.is_first()) return exit_status;
    attempt(exit_status, [&] { file.save(suite); });
    std::vector<std::string> warnings;
    for (const SuiteNode& node : suite.nodes) {
      for (const std::string& warning : node.warnings) add_once(warnings, warning);
    }
    tell(warning_lines(warnings));
    print(simulation_notice(context.host) + terminal_text(suite) +
          fmt::format("Result: {}\nReport: {}\n", *context.json, *context.html));
    return exit_status;
  }

  static bool has_failure(const Suite& suite) {
    for (const SuiteNode& node : suite.nodes) {
      if (std::ranges::any_of(node.scores,
                              [](const SuiteScore& score) { return !score.failure.empty(); }))
        return true;
    }
    return suite.search && !suite.search->recommended;
  }

  void measure(const Context& context, const Cluster& cluster, Signals& signals, Suite& suite,
               const std::function<void()>& checkpoint) const {
    const Host host = job_host(context, whole_node_);
    ProgressLine progress{cluster.is_first()};
    const SuiteRules rules{
        host,
        signals,
        is_full_    ? Scale::full
        : is_small_ ? Scale::small
                    : Scale::quick,
        backend_.value_or(""),
        sensors_,
        [&](const std::string& what, double done) { progress.update(done, what); }};
    const DefaultSearch search{slowdown_limit(max_slowdown_), unmetered_power(base_power_)};
    std::vector<std::string> warnings;
    std::optional<NodeSweep> sweep;
    if (!over_.empty()) sweep.emplace(rules, cluster.world(), over_, warnings);
    progress.begin("Suite");
    SuiteNode& own = suite.nodes.emplace_back(survey_node(rules));
    own.warnings.insert(own.warnings.end(), warnings.begin(), warnings.end());
    run_tasks(rules, own, checkpoint);
    suite.nodes = from_all(cluster.world(), own);
    if (!sweep) return;
    progress.begin("Settings");
    sweep->run(
        suite.nodes[cluster.world().rank()], {settling_.value_or(30)},
        pairs_ > 0 ? std::optional{static_cast<int>(pairs_)} : std::nullopt,
        suite.search.emplace(search),
        [](const std::vector<std::string>& notices) { tell(warning_lines(notices)); }, checkpoint);
  }

  bool is_full_ = false, is_small_ = false, whole_node_ = false, surveys_gpus_ = false;
  std::optional<std::string> backend_, max_slowdown_, base_power_;
  std::vector<std::string> over_;
  std::optional<double> settling_;
  long pairs_ = 0;
  SensorOptions sensors_;
};

const Registration<Command> suite_command{
    {.name = "suite",
     .summary = "Characterise a node or a cluster, and write a result and a report",
     .examples = "  perwatt suite\n"
                 "  srun --mpi=pmix --ntasks-per-node=1 perwatt suite --json cluster.json\n"
                 "  sudo perwatt suite --over gpu-cap --max-slowdown 5%",
     .declare = declare<SuiteCommand>}};

}  // namespace
}  // namespace perwatt::cli
