#include <fmt/format.h>

#include <algorithm>

#include "cli/command.hpp"
#include "cli/output.hpp"
#include "cli/run_options.hpp"
#include "core/parse.hpp"
#include "core/registry.hpp"
#include "core/text.hpp"
#include "measure/launchers.hpp"
#include "perwatt/errors.hpp"
#include "report/progress.hpp"
#include "report/terminal_text.hpp"
#include "tune/trial_maker.hpp"
#include "tune/tuner.hpp"

namespace perwatt::cli {
namespace {

std::optional<double> parse_slowdown(const std::string& text) {
  if (text == "none") return std::nullopt;
  const auto limit = parse_percentage(text);
  if (!limit || *limit < 0) {
    throw InputError(
        fmt::format("--max-slowdown takes a percentage such as 5%, or none; not '{}'.", text));
  }
  return limit;
}

void require_one_tuner(const RunRequest& request, const Objective& objective) {
  if (const auto rank = own_rank(); rank && rank->job_ranks > 1) {
    throw InputError(
        fmt::format("This is one of {} ranks, and each would tune by itself. Start one perwatt, "
                    "and give it the launcher: "
                    "perwatt tune --launcher 'mpirun -n {}' ... -- ./app",
                    rank->job_ranks, rank->job_ranks));
  }
  const Spread spread = spread_of(request.command);
  const bool sets_hardware = std::ranges::any_of(request.parameters, [](const Parameter& p) {
    return Registration<Knob>::find(p.name) != nullptr;
  });
  if (request.launcher.empty() && spread.has_launcher && spread.nodes > 1 &&
      (objective.needs_energy() || sets_hardware)) {
    throw InputError(
        fmt::format("The command runs on {0} nodes, and perwatt would meter and set 1 of {0} "
                    "nodes. Move the launcher and its "
                    "options to --launcher, as in: perwatt tune --launcher srun ... -- ./app",
                    spread.nodes));
  }
}

std::vector<Setting> plan_settings(const Prospect& prospect, const Objective& objective) {
  auto settings = settings_to_try(prospect.baseline, prospect.parameters);
  if (settings.size() < 2) throw InputError("There is only one setting. Give more values.");
  if (objective.needs_energy() && prospect.why_no_meter) {
    throw Error(
        fmt::format("Energy is not measured here, so it cannot be tuned. {}\nTo tune for speed "
                    "instead, add --objective time.",
                    prospect.why_no_meter->text()));
  }
  return settings;
}

/// Runs the trials of one tuning, and keeps what they say besides their figures.
class Experiment {
 public:
  Experiment(Runner& runner, Signals& signals, const TuningPlan& plan, TrialMaker maker,
             Tuning& tuning)
      : runner_(runner),
        signals_(signals),
        plan_(plan),
        maker_(std::move(maker)),
        tuning_(tuning) {}

  std::optional<Trial> try_setting(const Setting& setting) {
    if (signals_.interruption()) return std::nullopt;
    if (shows_progress()) tell(fmt::format("{}: {}\n", stage(), printable(describe(setting))));
    const Run run = runner_.run(setting);
    if (signals_.interruption()) return std::nullopt;
    ++runs_;
    if (runs_ == 1 && run.launch_error) launch_status_ = run.ending.exit_status;
    Trial trial = maker_.make(setting, run);
    tuning_.region = maker_.region();
    tuning_.covers = maker_.baseline().covers;
    tuning_.omits = maker_.baseline().omits;
    for (const auto& warning : run.measurement.warnings) {
      if (!trial.failure) add_once(tuning_.warnings, warning);
    }
    return trial;
  }

  /// For a baseline that failed.
  [[nodiscard]] int exit_status() const { return launch_status_.value_or(1); }

 private:
  [[nodiscard]] std::string stage() const {
    const std::size_t settings = plan_.settings.size();
    return runs_ < settings ? fmt::format("Trial {} of {}", runs_ + 1, settings)
                            : fmt::format("Confirming, run {} of {}", runs_ - settings + 1,
                                          2 * plan_.confirmation_pairs);
  }

  Runner& runner_;
  Signals& signals_;
  const TuningPlan& plan_;
  TrialMaker maker_;
  Tuning& tuning_;
  std::size_t runs_ = 0;
  std::optional<int> launch_status_;
};

class Tune {
 public:
  explicit Tune(Arguments& arguments) : options_(declare_own(arguments)) {}

  [[nodiscard]] Ending run(const Context& context) const {
    TuningPlan plan = plan_from_options();
    RunRequest request = options_.request(context, over_, "--over", true);
    request.is_repeated = true;
    require_one_tuner(request, plan.objective);
    ResultFile file{context};
    const Host host = options_.host(context);
    Signals signals;
    const auto runner = make_runner(context, host, std::move(request), signals);
    plan.settings = plan_settings(runner->prospect(), plan.objective);
    tell(warning_lines(runner->notices()));
    file.default_to_state_folder("tune");

    Tuning tuning{.command = context.wrapped};
    Experiment experiment{*runner, signals, plan, {plan.objective.needs_energy(), region_}, tuning};
    const auto report = [&] {
      if (!tuning.trials.empty()) {
        tell(simulation_notice(context.host) + terminal_text(tuning) + file.whereabouts());
      }
    };
    try {
      tune(plan,
           {.try_setting = [&](const Setting& setting) { return experiment.try_setting(setting); },
            .checkpoint = [&] { file.checkpoint(tuning); }},
           tuning);
      file.checkpoint(tuning);
      runner->close();
    } catch (const Error&) {
      report();
      throw;
    }
    report();
    const Ending ending = conclude(tuning, signals.interruption(), experiment);
    if (!tuning.trials.empty()) file.save(tuning);
    return ending;
  }

 private:
  Arguments& declare_own(Arguments& arguments) {
    arguments.texts("--over", "KNOB[=V1,V2,...]", over_,
                    "A knob, or a {name} in the command, and the values to try");
    arguments.text("--objective", "NAME", objective_, "energy (default), edp, ed2p or time");
    arguments.text("--max-slowdown", "5%|none", max_slowdown_, "Against the baseline (default 5%)");
    arguments.integer("--confirm", pairs_, 0, 1000,
                      "Pairs of fresh runs that test the winner (default 3)");
    arguments.text("--region", "NAME", region_, "Compare this region, not the whole run");
    return arguments;
  }

  [[nodiscard]] TuningPlan plan_from_options() const {
    if (over_.empty())
      throw InputError("Say what to tune, as in --over cpu-clock or --over threads.");
    if (pairs_ == 1) throw InputError("One pair gives no interval. Use --confirm 2 or more, or 0.");
    return {.objective = objective_named(objective_.value_or("energy")),
            .max_slowdown = parse_slowdown(max_slowdown_.value_or("5%")),
            .confirmation_pairs = static_cast<int>(pairs_)};
  }

  static Ending conclude(const Tuning& tuning, std::optional<int> interruption,
                         const Experiment& experiment) {
    if (tuning.outcome != Outcome::unfinished) {
      tell(printable(tuning.verdict) + "\n");
      return {};
    }
    if (interruption) {
      complain(fmt::format("Interrupted, so there is no verdict. Finished trials: {}.",
                           tuning.trials.size()));
      return killed_by(*interruption);
    }
    complain(fmt::format("The baseline ({}) failed, so there is nothing to compare with: {}.",
                         describe(tuning.trials[0].setting), *tuning.trials[0].failure));
    return {experiment.exit_status()};
  }

  std::vector<std::string> over_;
  std::optional<std::string> objective_;
  std::optional<std::string> max_slowdown_;
  long pairs_ = 3;
  std::optional<std::string> region_;
  RunOptions options_;  // Last, so that its options are listed after these.
};

const Registration<Command> registration{
    {.name = "tune",
     .summary = "Find the setting at which a command takes the least energy or time",
     .examples = "  perwatt tune --over cpu-clock -- perwatt linpack\n"
                 "  perwatt tune --over cpu-clock=1.8GHz,2.2GHz --max-slowdown 10% -- ./app\n"
                 "  perwatt tune --over gpu-clock --launcher 'mpirun -n 4' -- ./app\n"
                 "  perwatt tune --over threads --over tile=32,64 --objective time -- ./app {tile}",
     .wraps = true,
     .declare = declare<Tune>}};

}  // namespace
}  // namespace perwatt::cli
