#include <fmt/format.h>

#include "core/registry.hpp"
#include "report/html/words.hpp"
#include "report/sections/memsim.hpp"

namespace perwatt::html {
namespace {

Section dram_trace_section(const Source& source) {
  const std::string energy = joules(source["energy_j"].maybe());
  const Number bandwidth = source["bandwidth_gb_s"].maybe();
  Chart parts = bar_chart("Energy by cause", "Cause", "Energy", "J");
  for (const auto& [cause, part] : source["energy_parts_j"].members())
    parts.add_bar(cause, "Energy", part.maybe());
  return {
      .title = "DRAM trace " + file_name(source["trace"]),
      .conclusion =
          fmt::format("On {}, the trace takes {}{}{}.", file_name(source["device"]),
                      seconds(source["time_s"].number()), around(" and ", energy),
                      around(", at ", percent(quotient(bandwidth, source["peak_gb_s"].maybe())),
                             " of the peak bandwidth")),
      .figures = {{"GB/s", plain(bandwidth)},
                  {"Row hit rate", percent(source["row_hit_rate"].maybe())},
                  {"Cycles", whole(source["cycles"].maybe())},
                  {"Activates", whole(source["activates"].maybe())},
                  {"Energy", energy}},
      .facts = {{"Requests", fmt::format("{} reads and {} writes", whole(source["reads"].number()),
                                         whole(source["writes"].number()))},
                {"Read latency", plain(source["read_latency_cycles"].maybe(), "cycles")},
                {"Energy covers", coverage(source.root)}},
      .charts = {parts},
      .warnings = source.root.optional("warnings").texts(),
      .bases = {memory_model()}};
}

const Registration<Reporter> dram_trace_reporter{
    {"memsim trace", Weight::simulation, for_each_source<dram_trace_section>}};

}  // namespace
}  // namespace perwatt::html
