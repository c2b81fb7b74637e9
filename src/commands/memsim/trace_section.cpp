#include <fmt/format.h>

#include "commands/memsim/basis.hpp"
#include "report/section.hpp"

namespace perwatt::report {
namespace {

Section dram_trace_section(const Source& source) {
  const std::string energy = joules(source["energy_j"]);
  const Number bandwidth = source["bandwidth_gb_s"].maybe();
  Chart parts = bar_chart("Energy by cause", "Cause", "Energy", "J");
  std::vector<std::string> shares;
  for (const auto& [cause, part] : source["energy_parts_j"].members()) {
    parts.add_bar(cause, "Energy", part);
    shares.push_back(around("", percent(quotient(part, source["energy_j"])), " ") + cause);
  }
  const auto count = [&](const char* key) { return whole(source[key].number()); };
  const Number latency = source["read_latency_cycles"].maybe();
  const Number clock_period = quotient(source["time_s"], source["cycles"]);
  const bool has_writes_left = source["write_commands"].number() < source["writes"].number() &&
                               !source.optional("drained_writes").flag();
  return {
      .title = "DRAM trace " + file_name(source["trace"]),
      .conclusion = fmt::format("On {}, the trace takes {}{}{}.", file_name(source["device"]),
                                seconds(source["time_s"].number()), around(" and ", energy),
                                around(", at ", percent(quotient(bandwidth, source["peak_gb_s"])),
                                       " of the peak bandwidth")),
      .facts =
          {{"Memory",
            fmt::format("{}, {} of {}", source["device"].text(),
                        counted(source["channels"], "channel"), counted(source["ranks"], "rank"))},
           {"Requests", fmt::format("{} reads and {} writes of {} bytes", count("reads"),
                                    count("writes"), count("request_bytes"))},
           figure_fact("Cycles", count("cycles"), seconds(source["time_s"])),
           figure_fact(
               "Bandwidth", plain(bandwidth, "GB/s"),
               around("", percent(quotient(bandwidth, source["peak_gb_s"])), " of the pins' peak")),
           figure_fact("Row hits", percent(source["row_hit_rate"])),
           {"Read latency", around("", plain(latency, "cycles"), " on average") +
                                around(", ", seconds(scaled(latency, clock_period.value_or(0))))},
           {"Commands", fmt::format("{} activate, {} precharge, {} read, {} write, {} refresh",
                                    count("activates"), count("precharges"), count("read_commands"),
                                    count("write_commands"), count("refreshes"))},
           figure_fact("Energy", energy),
           {"", listed(shares)},
           {"Energy covers", coverage(source.root)}},
      .charts = {parts},
      .notes = {has_writes_left ? "Some writes were merged, or still buffered at the end; "
                                  "--drain-writes waits for those."
                                : ""},
      .warnings = source.optional("warnings").texts(),
      .bases = {memory_model()}};
}

const Registration<Reporter> dram_trace_reporter{
    {"memsim trace", Weight::simulation, for_each_source<dram_trace_section>}};

}  // namespace
}  // namespace perwatt::report
