#include <fmt/format.h>

#include "cli/result_file.hpp"
#include "core/registry.hpp"
#include "core/text.hpp"
#include "memsim/device_file.hpp"
#include "memsim/presets.hpp"
#include "memsim/trace.hpp"

namespace perwatt::cli {
namespace {

class MemsimTraceCommand {
 public:
  explicit MemsimTraceCommand(Arguments& arguments) {
    arguments.input("--device", "FILE.ini|PRESET", device_,
                    "A file of DRAMsim3's or DRAMSim2's, or ddr3-1333, ddr4-3200 or hbm2-2000");
    arguments.input("--system", "FILE.ini", system_,
                    "DRAMSim2's system file, beside its device file");
    arguments.texts("--with", "KEY=VALUE", changes_, "Change a key of the device");
    arguments.integer("--per-cycle", per_cycle_, 1, 4096,
                      "The most requests offered in a cycle (default: the number of channels)");
    arguments.flag("--drain-writes", drains_writes_,
                   "Run until writes are in the chips, and not just acknowledged");
    arguments.text("--log", "FILE", log_, "Write every request and command to FILE");
  }

  [[nodiscard]] ExitStatus run(const Context& context) const {
    if (context.operands.size() != 1) throw InputError("Name one trace.");
    if (!device_) {
      throw InputError(fmt::format("Name the memory with --device: a file, or one of {}.",
                                   join(memsim::preset_names(), ", ")));
    }
    const ResultFile file{context};
    const memsim::Device device = memsim::load_device(*device_, changes_, system_);
    const Seconds start = now();
    MemsimTrace result = simulate(context.operands[0], device);
    result.host_time = now() - start;
    result.trace = context.operands[0];
    result.warnings = device.warnings;
    file.show_and_save(file.result("memsim trace", result));
    return {};
  }

 private:
  [[nodiscard]] MemsimTrace simulate(const Path& trace, const memsim::Device& device) const {
    memsim::TraceReader reader{trace};
    std::optional<memsim::CommandLog> log;
    if (log_) log.emplace(*log_, device);
    return simulate_trace([&] { return reader.next(); }, device,
                          {static_cast<int>(per_cycle_), drains_writes_, log ? &*log : nullptr});
  }

  std::optional<std::string> device_, system_, log_;
  std::vector<std::string> changes_;
  long per_cycle_ = 0;
  bool drains_writes_ = false;
};

const Registration<Command> memsim_trace_command{
    {.name = "memsim trace",
     .summary = "Simulate a trace of memory requests on DRAM, cycle for cycle",
     .examples = "  perwatt memsim trace app.trace --device ddr4-3200\n"
                 "  perwatt memsim trace app.trace --device HBM2_8Gb_x128.ini --log commands.txt\n"
                 "  perwatt memsim trace app.trace --device ddr3-1333 --with "
                 "row_buf_policy=CLOSE_PAGE",
     .operands = "TRACE",
     .declare = declare<MemsimTraceCommand>}};

}  // namespace
}  // namespace perwatt::cli
