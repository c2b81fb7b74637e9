#include "cli/tune_output.hpp"

#include <fmt/format.h>

#include "measure/profile.hpp"
#include "report/terminal_text.hpp"
#include "results/sweep.hpp"

namespace perwatt::cli {

TuneOutput::TuneOutput(const Context& context, const TuneOptions& options)
    : context_(context), options_(options), file_(context) {
  for (const auto& output : {options.csv, context.json, context.html}) {
    if (is_same_file(options.replay, output)) {
      throw InputError(
          fmt::format("Writing to {} would replace the sweep that is replayed.", *output));
    }
  }
  for (const auto& [a, b] : {std::pair{options.csv, options.profile},
                             {options.csv, context.json},
                             {options.csv, options.resume},
                             {context.html, options.csv},
                             {context.html, options.profile},
                             {context.html, options.resume},
                             {options.profile, context.json},
                             {options.profile, options.resume}}) {
    if (is_same_file(a, b))
      throw InputError(fmt::format("{} is named for two different files.", *a));
  }
  if (options.csv) csv_.emplace(*options.csv);
  if (options.profile) profile_.emplace(*options.profile);
}

bool TuneOutput::saves_to(const std::string& file) const {
  return is_same_file(context_.json, file);
}

std::string TuneOutput::profile_file() const {
  return profile_ ? profile_->path() : file_.path().value_or("FILE");
}

void TuneOutput::finish(const Tuning& tuning, Ending& ending) const {
  if (tuning.trials.empty()) return;
  const std::string notice =
      tuning.replayed ? "" : simulation_notice(sysroot_of(tuning, context_.host));
  tell(notice + terminal_text(tuning) + file_.whereabouts());
  attempt(ending, [&] { file_.save(tuning); });
  attempt(ending, [&] {
    const std::string program =
        tuning.command.empty() ? "sweep" : Path{tuning.command[0]}.filename().string();
    if (csv_)
      csv_->write(sweep_csv(
          tuning, options_.workload.value_or(program) + (notice.empty() ? "" : " (simulated)")));
  });
  if (tuning.outcome == Outcome::unfinished) return;
  attempt(ending, [&] {
    if (profile_) profile_->write(profile_json(*tuning.profile));
  });
  tell(printable(tuning.verdict) + "\n");
}

std::string TuneOutput::resume_hint() const {
  return file_.path() ? fmt::format(" To go on, repeat the command with: {}",
                                    shell_words({"--resume", *file_.path()}))
                      : "";
}

}  // namespace perwatt::cli
