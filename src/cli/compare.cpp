#include "cli/output.hpp"
#include "core/registry.hpp"
#include "report/terminal_text.hpp"

namespace perwatt::cli {
namespace {

class Compare {
 public:
  explicit Compare(Arguments& /*arguments*/) {}

  [[nodiscard]] static ExitStatus run(const Context& context) {
    if (context.operands.size() != 2)
      throw InputError("Name two results: the one before a change, and the one after.");
    const ResultFile file{context};
    const Comparison comparison =
        compare(read_runs(context.operands[0]), read_runs(context.operands[1]));
    print(terminal_text(comparison));
    file.save(comparison);
    return {};
  }
};

const Registration<Command> compare_command{
    {.name = "compare",
     .summary = "Say whether a change saved time or energy, from two results of measure or linpack",
     .examples = "  perwatt measure --runs 5 --json before.json -- ./old\n"
                 "  perwatt measure --runs 5 --json after.json -- ./new\n"
                 "  perwatt compare before.json after.json",
     .operands = "A.json B.json",
     .declare = declare<Compare>}};

}  // namespace
}  // namespace perwatt::cli
