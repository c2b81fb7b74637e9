#include "cli/command.hpp"
#include "cli/output.hpp"
#include "controls/recovery.hpp"
#include "core/registry.hpp"

namespace perwatt::cli {
namespace {

class Restore {
 public:
  explicit Restore(Arguments& arguments) {
    arguments.flag("--stale", only_stale_, "Succeed even if a running perwatt holds a setting");
  }

  [[nodiscard]] Ending run(const Context& context) const {
    const ResultFile file{context};
    const Host& host = context.host;
    const Restoration result = JournalFolder::list(host).empty()
                                   ? Restoration{}
                                   : recover_dead_runs(host, JournalFolder{host});
    std::string text = simulation_notice(host);
    for (const auto& line : result.restored) text += line + "\n";
    for (const auto& line : result.in_use) text += line + "\n";
    if (result.restored.empty() && result.failed.empty()) text += "Nothing to restore.\n";
    print(text);
    for (const auto& line : result.failed) complain(line);
    file.save(result);
    return {result.failed.empty() && (only_stale_ || result.in_use.empty()) ? 0 : 1};
  }

 private:
  bool only_stale_ = false;
};

const Registration<Command> registration{
    {.name = "restore",
     .summary = "Put back the settings that a killed perwatt left changed",
     .examples = "  sudo perwatt restore",
     .declare = declare<Restore>}};

}  // namespace
}  // namespace perwatt::cli
