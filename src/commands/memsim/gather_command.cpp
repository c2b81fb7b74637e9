
#include <bit>

#include "backends/cpu/topology.hpp"
#include "cli/result_file.hpp"
#include "core/file_guard.hpp"
#include "core/memory.hpp"
#include "core/parse.hpp"
#include "core/registry.hpp"
#include "core/text.hpp"
#include "memsim/device_file.hpp"
#include "memsim/study.hpp"
#include "report/terminal/progress.hpp"
#include "workloads/spmv/matrix_source.hpp"

namespace perwatt::cli {
namespace {

/// The defaults of the options that have these names.
struct MemoryParts {
  const char *devices, *channels, *link, *processor_cache;
};
/// The parts of 2011 are PCIe 2.0 ×16 and Fermi's L2 cache. Today's are the rate that PCIe 5.0 ×16
/// sustains and the H100's L2 cache.
constexpr MemoryParts parts_of_2011{"ddr3-1333", "8,16,32", "8GB/s", "768KiB"};
constexpr MemoryParts parts_of_today{"ddr4-3200,hbm2-2000", "16,32", "55GB/s", "50MiB"};

std::vector<int> counts_in(const std::string& list, const char* option, const char* expected,
                           bool (*suits)(std::uint64_t)) {
  std::vector<int> counts;
  for (const std::string& word : split(list, ',')) {
    const auto count = parse_integer(word).value_or(0);
    if (count < 1 || count > 1024 || !suits(count)) refuse_value(option, expected, word);
    counts.push_back(static_cast<int>(count));
  }
  if (counts.empty()) refuse_value(option, expected, list);
  return counts;
}

std::int64_t cache_size(const char* option, const std::string& text) {
  const double bytes = text == "0" ? 0 : parse_bytes(text).value_or(-1);
  if (bytes < 0 || bytes > 0x1p40) refuse_value(option, "0, or a size such as 32KiB", text);
  return static_cast<std::int64_t>(bytes);
}

double link_bandwidth(const std::string& rate) {
  const double gb_s = number_before(rate, "GB/s").value_or(0);
  if (gb_s < 0.1 || gb_s > 1e5) refuse_value("--link", "a rate from 0.1GB/s to 100000GB/s", rate);
  return gb_s * 1e9;
}

class MemsimGatherCommand {
 public:
  explicit MemsimGatherCommand(Arguments& arguments) {
    arguments.choice("--parts", {"2011", "today"}, parts_,
                     "The defaults for --device, --channels, --link and --processor-cache "
                     "(default 2011)");
    arguments.text("--device", "A,B,...", devices_,
                   "Files of DRAMsim3's or DRAMSim2's, or ddr3-1333, ddr4-3200, hbm2-2000");
    arguments.input("--system", "FILE.ini", system_,
                    "DRAMSim2's system file, beside its device files");
    arguments.texts("--with", "KEY=VALUE", changes_, "Change a key of every device");
    arguments.text("--channels", "N,N,...", channels_, "Channels of the gather memory");
    arguments.text("--width", "BITS,BITS,...", widths_,
                   "Data pins of each channel (default: one chip's, and two's)");
    arguments.integer("--interleave", interleave_, 1, 65536,
                      "Consecutive bytes that stay on one channel (default: a burst)");
    arguments.integer("--window", window_, 1, 65536, "The most values under way (default 4096)");
    arguments.text("--cache", "SIZE", cache_, "A cache in the gather memory, such as 32KiB");
    arguments.text("--processor-cache", "SIZE", processor_cache_,
                   "The cache of the conventional memory");
    arguments.text("--link", "RATE", link_, "The link's bandwidth, such as 8GB/s");
    arguments.time("--link-latency", latency_, {0}, {1e-3}, "One way (default 500ns)");
    arguments.choice("--precision", {"single", "double"}, precision_, "Of x (default double)");
    arguments.flag("--scatter", scatters_, "Store a stream through the indices instead");
    arguments.integer("--threads", threads_, 1, cpu::max_threads,
                      "Memories simulated at once (default: one for each CPU)");
  }

  [[nodiscard]] ExitStatus run(const Context& context) const {
    const memsim::Sweep sweep = chosen_sweep();
    const auto modules = modules_of(sweep);
    for (const std::string& matrix : context.operands) spmv::require_matrix(matrix);
    const ResultFile file{context};
    GatherStudy study{sweep.settings};
    for (const std::string& matrix : context.operands) {
      study.results.push_back(simulate(matrix, modules, context.host));
      const Json result =
          file.result("memsim gather", GatherStudy{study.settings, {study.results.back()}});
      const report::Section own = report::section_of(result);
      show(study.results.size() == 1 ? own
                                     : report::Section{.tables = own.tables, .bases = own.bases});
      file.checkpoint(file.result("memsim gather", study));
    }
    const Json result = file.result("memsim gather", study);
    const report::Section all = report::section_of(result);
    show({.summary = all.summary, .bases = all.bases});
    file.save(result);
    if (!study.is_verified())
      throw Error("A simulated memory gave wrong values, and has no score.");
    return {};
  }

 private:
  [[nodiscard]] memsim::Sweep chosen_sweep() const {
    const MemoryParts& parts = parts_ == "today" ? parts_of_today : parts_of_2011;
    memsim::Sweep sweep{.interleave_bytes = static_cast<int>(interleave_)};
    for (const std::string& name : split(devices_.value_or(parts.devices), ',')) {
      claim_file(name, an_input);
      warn(sweep.devices.emplace_back(memsim::load_device(name, changes_, system_)).warnings);
    }
    if (sweep.devices.empty()) refuse_value("--device", "files or presets", *devices_);
    sweep.channels = counts_in(channels_.value_or(parts.channels), "--channels",
                               "whole numbers from 1 to 1024", [](std::uint64_t) { return true; });
    if (widths_) {
      sweep.widths = counts_in(*widths_, "--width", "powers of two up to 1024",
                               [](std::uint64_t bits) { return std::has_single_bit(bits); });
    }
    sweep.settings = {
        .scatters = scatters_,
        .value_bytes = precision_ == "single" ? 4 : 8,
        .window = static_cast<int>(window_),
        .module_cache_bytes = cache_size("--cache", cache_.value_or("0")),
        .processor_cache_bytes =
            cache_size("--processor-cache", processor_cache_.value_or(parts.processor_cache)),
        .link = {link_bandwidth(link_.value_or(parts.link)), latency_.value_or(Seconds{500e-9})}};
    return sweep;
  }

  [[nodiscard]] std::vector<GatherResult> simulate(const std::string& matrix,
                                                   const std::vector<memsim::Module>& modules,
                                                   const Host& host) const {
    ProgressLine progress;
    progress.begin("Simulating " + printable(matrix));
    return study_matrix(
        matrix, modules, scatters_,
        {cpu::thread_count(static_cast<int>(threads_)), memory_budget(host).available,
         [&](double done) { progress.update(done); }});
  }

  std::optional<std::string> parts_, devices_, system_, channels_, widths_, cache_,
      processor_cache_, link_, precision_;
  std::optional<Seconds> latency_;
  std::vector<std::string> changes_;
  long interleave_ = 1, window_ = GatherSettings{}.window, threads_ = 0;
  bool scatters_ = false;
};

const Registration<Command> memsim_gather_command{
    {.name = "memsim gather",
     .summary = "Simulate a memory that gathers x for SpMV, beside a cached one with the same pins",
     .examples = "  perwatt memsim gather uniform:2e5 stencil:1e5 matrix.mtx\n"
                 "  perwatt memsim gather *.mtx.gz --parts today\n"
                 "  perwatt memsim gather power-law:1e5 --device ddr4-3200 --channels 8,16,32 "
                 "--width 8,16 --link 25GB/s",
     .operands = "MATRIX.mtx|SHAPE[:ROWS[:PER_ROW]]...",
     .declare = declare<MemsimGatherCommand>}};

}  // namespace
}  // namespace perwatt::cli
