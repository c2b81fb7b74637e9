#include <fmt/format.h>

#include "cli/node_options.hpp"
#include "cli/result_file.hpp"
#include "commands/shared/setting_words.hpp"
#include "controls/control_session.hpp"
#include "core/registry.hpp"
#include "core/suggestion.hpp"
#include "core/text.hpp"
#include "measure/profile.hpp"
#include "measure/signals.hpp"

namespace perwatt::cli {
namespace {

void require_hardware_knobs(const std::vector<std::string>& assignments) {
  for (const std::string& assignment : assignments) {
    const std::string name = assignment.substr(0, assignment.find('='));
    if (is_knob(name)) continue;
    throw InputError(fmt::format("'{}' is not a hardware knob ({}).{}", name,
                                 join(knob_names(), ", "), did_you_mean(name, knob_names())));
  }
}

class Set {
 public:
  explicit Set(Arguments& arguments) { declare_whole_node(arguments, whole_node_); }

  [[nodiscard]] ExitStatus run(const Context& context) const {
    require_hardware_knobs(context.operands);
    auto parameters = parse_parameters(context.operands, "perwatt set", false, {});
    const ResultFile file{context};
    const Host host = job_host(context, whole_node_);
    const Signals held_until_done;
    const Setting setting = only_setting(parameters);
    std::vector<std::string> warnings;
    const Controls controls = resolve_parameters(parameters, host, true, warnings);
    ControlSession session{host, controls, true};
    warn(session.notices());
    session.apply(setting);
    if (const auto difference = session.mismatch(setting)) {
      warnings.push_back(*difference + ": the firmware or driver imposes a limit of its own.");
    }
    session.keep();
    file.show_and_save(file.result("set", {{"setting", setting}, {"warnings", warnings}}));
    return {};
  }

 private:
  bool whole_node_ = false;
};

report::Section set_section(const report::Source& source) {
  return {.title = "Setting",
          .conclusion = fmt::format("{} was set to {}, until perwatt restore or the next boot.",
                                    source.host(), setting_text(source["setting"])),
          .prints_conclusion = true,
          .warnings = source["warnings"].texts()};
}

const Registration<report::Reporter> set_reporter{
    {"set", report::Weight::state, report::for_each_source<set_section>}};

const Registration<Command> set_command{
    {.name = "set",
     .summary = "Set knobs, and keep them so until perwatt restore",
     .examples = "  sudo perwatt set cpu-clock=2GHz gpu-cap=300W",
     .operands = "KNOB=VALUE...",
     .declare = declare<Set>}};

}  // namespace
}  // namespace perwatt::cli
