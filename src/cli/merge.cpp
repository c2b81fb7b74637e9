#include <fmt/format.h>

#include "cli/output.hpp"
#include "core/registry.hpp"
#include "report/terminal_text.hpp"
#include "results/part_folder.hpp"

namespace perwatt::cli {
namespace {

class Merge {
 public:
  explicit Merge(Arguments& /*arguments*/) {}

  [[nodiscard]] static ExitStatus run(const Context& context) {
    if (context.operands.size() != 1)
      throw InputError("Each folder is one job's. Name one of them:\n  " +
                       join(context.operands, "\n  "));
    const auto parts = PartFolder{context.operands[0]}.read();
    if (parts.empty())
      throw InputError(fmt::format("{} holds no node's part of a result.", context.operands[0]));
    const RunSeries series{parts[0].command, parts[0].setting, {merge_nodes(parts)}};
    Machine machine = parts[0].machine;
    machine.sysroot = series.runs[0].sysroot;
    const ResultFile file{context};
    print(simulation_notice(machine.sysroot) + terminal_text(series));
    file.write(result_json(machine, series));
    return {};
  }
};

const Registration<Command> merge_command{
    {.name = "merge",
     .summary = "Make one result of the parts that the nodes of a killed job left",
     .examples = "  perwatt merge result.json.parts-* --json result.json",
     .operands = "FOLDER",
     .declare = declare<Merge>}};

}  // namespace
}  // namespace perwatt::cli
