#include "cli/command.hpp"
#include "cli/output.hpp"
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
    std::string text = simulation_notice(host);
    for (const auto& line : result.restored) text += line + "\n";
    for (const auto& line : result.in_use) text += line + "\n";
    if (result.restored.empty() && result.failed.empty()) text += "Nothing to restore.\n";
    print(text);
    for (const auto& line : result.failed) complain(line);
    file.save(result);
    // Slurm drains a node whose epilog fails, which no ordinary user may bring about.
    if (only_stale_) return {result.failed.size() == result.unconfirmed_failures ? 0 : 1};
    return {result.failed.empty() && result.in_use.empty() ? 0 : 1};
  }

 private:
  bool only_stale_ = false;
  std::optional<std::string> watched_;
};

const Registration<Command> restore_command{
    {.name = "restore",
     .summary = "Undo perwatt set, and whatever a killed perwatt left changed",
     .examples = "  sudo perwatt restore\n  perwatt restore --stale",
     .declare = declare<Restore>}};

}  // namespace
}  // namespace perwatt::cli
