#include <fmt/format.h>

#include "cli/result_file.hpp"
#include "controls/recovery.hpp"
#include "controls/watchdog.hpp"
#include "core/registry.hpp"
#include "measure/signals.hpp"

namespace perwatt::cli {
namespace {

class Restore {
 public:
  explicit Restore(Arguments& arguments) {
    arguments.flag("--stale", only_stale_,
                   "Undo only dead runs, and not perwatt set; for an epilog");
    arguments.text("--watch", "JOURNAL", watched_, "");
  }

  [[nodiscard]] ExitStatus run(const Context& context) const {
    const Host& host = context.host;
    if (watched_) {
      watch_journal(host, *watched_);
      return {};
    }
    const ResultFile file{context};
    const Signals held_until_done;
    const Restoration result =
        recover(host, only_stale_ ? Undo::dead_runs : Undo::dead_runs_and_kept_settings);
    for (const std::string& line : result.failed) complain(line);
    file.show_and_save(file.result("restore", result));
    // Slurm drains a node whose epilog fails, which no ordinary user may bring about.
    if (only_stale_) return {result.failed.size() == result.unconfirmed_failures ? 0 : 1};
    return {result.failed.empty() && result.in_use.empty() ? 0 : 1};
  }

 private:
  bool only_stale_ = false;
  std::optional<std::string> watched_;
};

report::Section restore_section(const report::Source& source) {
  report::Section section{.title = "Restoration", .notes = source["restored"].texts()};
  const auto failed = source["failed"].texts(), in_use = source["in_use"].texts();
  std::string outcome =
      section.notes.empty() ? "nothing was restored" : "the settings were restored";
  if (!failed.empty()) outcome = "some settings could not be restored";
  section.conclusion = fmt::format("On {}, {}{}.", source.host(), outcome,
                                   in_use.empty() ? "" : "; others are in use");
  if (section.notes.empty() && failed.empty()) section.notes = {"Nothing to restore."};
  section.notes.insert(section.notes.end(), in_use.begin(), in_use.end());
  for (const std::string& line : failed)
    section.facts.push_back(detail(report::Fact{"Failed", line}));
  return section;
}

const Registration<report::Reporter> restore_reporter{
    {"restore", report::Weight::state, report::for_each_source<restore_section>}};

const Registration<Command> restore_command{
    {.name = "restore",
     .summary = "Undo perwatt set, and whatever a killed perwatt left changed",
     .examples = "  sudo perwatt restore\n  perwatt restore --stale",
     .declare = declare<Restore>}};

}  // namespace
}  // namespace perwatt::cli
