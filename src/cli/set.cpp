#include <fmt/format.h>

#include "cli/output.hpp"
#include "cli/run_options.hpp"
#include "core/registry.hpp"
#include "core/suggestion.hpp"
#include "core/text.hpp"
#include "measure/profile.hpp"
#include "report/terminal_text.hpp"

namespace perwatt::cli {
namespace {

void require_hardware_knobs(const std::vector<std::string>& assignments) {
  for (const std::string& assignment : assignments) {
    const std::string name = assignment.substr(0, assignment.find('='));
    if (is_knob(name)) continue;
    std::vector<std::string> names;
    for (const Knob& knob : all_knobs()) names.emplace_back(knob.name);
    throw InputError(fmt::format("'{}' is not a hardware knob ({}).{}", name, join(names, ", "),
                                 did_you_mean(name, names)));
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
    KeptSetting kept{only_setting(parameters)};
    const Controls controls = resolve_parameters(parameters, host, true, kept.warnings);
    ControlSession session{host, controls, true};
    tell(warning_lines(session.notices()));
    session.apply(kept.setting);
    if (const auto difference = session.mismatch(kept.setting)) {
      kept.warnings.push_back(*difference + ": the firmware or driver imposes a limit of its own.");
    }
    session.keep();
    tell(warning_lines(kept.warnings));
    print(fmt::format("{}Set {}, until perwatt restore or the next boot.\n",
                      simulation_notice(host), describe(kept.setting)));
    file.save(kept);
    return {};
  }

 private:
  bool whole_node_ = false;
};

const Registration<Command> set_command{
    {.name = "set",
     .summary = "Set knobs, and keep them so until perwatt restore",
     .examples = "  sudo perwatt set cpu-clock=2GHz gpu-cap=300W",
     .operands = "KNOB=VALUE...",
     .declare = declare<Set>}};

}  // namespace
}  // namespace perwatt::cli
