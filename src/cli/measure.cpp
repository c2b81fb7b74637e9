#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/output.hpp"
#include "core/registry.hpp"
#include "measure/runner.hpp"
#include "perwatt/errors.hpp"
#include "report/progress.hpp"
#include "report/terminal_text.hpp"

namespace perwatt::cli {
namespace {

/// A result that took this long is kept even without --json.
constexpr Seconds long_run{60};

class Measure {
 public:
  explicit Measure(Arguments& arguments) {
    arguments.integer("--runs", runs_, 1, 100'000, "Repeat, and give 95% confidence intervals");
    arguments.texts("--set", "KNOB=VALUE", assignments_,
                    "Set a knob, or a {name} in the command, for the run");
    arguments.flag("--whole-node", whole_node_, "Let knobs reach CPUs that are not the job's");
  }

  [[nodiscard]] Ending run(const Context& context) const {
    const auto parameters = parse_parameters(assignments_, "--set", false, context.wrapped);
    ResultFile file{context};
    Runner runner{
        context.host,
        {context.wrapped, parameters, whole_node_ ? Reach::whole_node : Reach::job, runs_ > 1}};
    RunSeries series{.command = context.wrapped};
    for (const Parameter& parameter : parameters) series.setting.push_back(parameter.values[0]);

    const Seconds start = now();
    Ending ending = repeat(runner, series);
    if (now() - start > long_run) file.default_to_state_folder("measure");
    // A failure of ours must neither hide the figures nor replace the command's own failure.
    const auto attempt = [&](const auto& step) {
      try {
        step();
      } catch (const Error& error) {
        complain(error.what());
        if (ending.exit_status == 0) ending.exit_status = 1;
      }
    };
    attempt([&] { runner.close(); });
    if (series.runs.empty()) return ending;
    const auto& launch_error = series.runs.back().launch_error;
    if (launch_error) complain(*launch_error);
    if (!launch_error) tell(simulation_notice(context.host) + terminal_text(series));
    attempt([&] {
      file.save(series);
      tell(file.whereabouts());
    });
    return ending;
  }

 private:
  Ending repeat(Runner& runner, RunSeries& series) const {
    for (long number = 1; number <= runs_; ++number) {
      if (const auto signal = runner.interruption()) return killed_by(*signal);
      if (runs_ > 1 && shows_progress()) tell(fmt::format("Run {} of {}\n", number, runs_));
      Run run = runner.run(series.setting);
      // A run that was cut short would spoil the means, even if it ended gracefully.
      if (const auto signal = runner.interruption(); signal && number > 1)
        return killed_by(*signal);
      if (run.ending.exit_status == 0 && number > 1) series.runs.back().measurement.trace = {};
      series.runs.push_back(std::move(run));
      if (series.runs.back().ending.exit_status != 0) break;
    }
    return series.runs.back().ending;
  }

  long runs_ = 1;
  std::vector<std::string> assignments_;
  bool whole_node_ = false;
};

const Registration<Command> registration{
    {.name = "measure",
     .summary = "Run a command, and report its time and energy",
     .examples = "  perwatt measure -- ./app input.dat\n"
                 "  perwatt measure --runs 5 --set cpu-clock=2GHz --json result.json -- ./app",
     .wraps = true,
     .declare = declare<Measure>}};

}  // namespace
}  // namespace perwatt::cli
