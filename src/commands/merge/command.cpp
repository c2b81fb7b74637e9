#include <fmt/format.h>

#include "cli/result_file.hpp"
#include "core/registry.hpp"
#include "results/part_folder.hpp"
#include "results/run_series.hpp"

namespace perwatt::cli {
namespace {

ExitStatus run_merge(const Context& context) {
  if (context.operands.size() != 1)
    throw InputError("Each folder is one job's. Name one of them:\n  " +
                     join(context.operands, "\n  "));
  const auto parts = PartFolder{context.operands[0]}.read();
  if (parts.empty())
    throw InputError(fmt::format("{} holds no node's part of a result.", context.operands[0]));
  const RunSeries series{parts[0].command, parts[0].setting, {merge_nodes(parts)}};
  Machine machine = parts[0].machine;
  machine.sysroot = series.runs[0].sysroot;
  ResultFile{context}.show_and_save(document("measure", machine, measure_result(series)));
  return {};
}

const Registration<Command> merge_command{
    {.name = "merge",
     .summary = "Make one result of the parts that the nodes of a killed job left",
     .examples = "  perwatt merge result.json.parts-* --json result.json",
     .operands = "FOLDER",
     .declare = [](Arguments&) -> Action { return run_merge; }}};

}  // namespace
}  // namespace perwatt::cli
