#include "results/measurement_json.hpp"
#include "results/memsim_result.hpp"
#include "results/memsim_study.hpp"

namespace perwatt {
namespace {

constexpr const char* dram_energy_covers = "the DRAM chips";

Json energy_parts(const DramEnergy& energy) {
  return {{"activate", energy.activate.value},
          {"read", energy.read.value},
          {"write", energy.write.value},
          {"refresh", energy.refresh.value},
          {"background", energy.background.value}};
}

Json wiring_keys(const MemoryWiring& memory) {
  return {{"memory", memory.kind()},
          {"device", memory.device},
          {"channels", memory.channels},
          {"width_bits", memory.width_bits}};
}

Json score_keys(const GatherScore& score) {
  return {
      {"gather_gb_s", score.throughput / 1e9}, {"time_s", score.time.value},
      {"gflops", encode(score.gflops)},        {"energy_per_entry_j", score.energy_per_entry.value},
      {"bottleneck", score.bottleneck},        {"row_hit_rate", score.row_hit_rate},
      {"merge_rate", score.merge_rate},        {"cache_hit_rate", score.cache_hit_rate}};
}

Json gather_keys(const GatherResult& result, const MemoryLink& link) {
  Json keys{{"matrix", result.matrix}, {"entries", result.entries}, {"slots", result.slots}};
  keys.update(wiring_keys(result.memory));
  keys["link_gb_s"] = result.memory.is_cached ? Json{} : Json(link.bandwidth / 1e9);
  keys["verified"] = result.score.has_value();
  const Json score = score_keys(result.score.value_or(GatherScore{}));
  for (const auto& item : score.items()) keys[item.key()] = result.score ? item.value() : Json{};
  return keys;
}

Json spread_keys(const GatherSpread& spread) {
  Json keys = wiring_keys(spread.memory);
  keys.update({{"matrices", spread.matrices},
               {"above_link", spread.memory.is_cached ? Json{} : Json(spread.above_link)},
               {"least_gb_s", spread.least_throughput / 1e9},
               {"median_gb_s", spread.median_throughput / 1e9},
               {"most_gb_s", spread.most_throughput / 1e9},
               {"spread", spread.most_throughput / spread.least_throughput},
               {"median_gflops", encode(spread.median_gflops)},
               {"median_energy_per_entry_j", spread.median_energy_per_entry.value}});
  return keys;
}

}  // namespace

std::string result_json(const Machine& machine, const MemsimTrace& trace) {
  const DramActivity& activity = trace.activity;
  return document("memsim trace", machine,
                  {{"simulated", true},
                   {"trace", trace.trace},
                   {"device", trace.device},
                   {"channels", trace.channels},
                   {"ranks", trace.ranks},
                   {"request_bytes", trace.burst_bytes},
                   {"reads", activity.reads},
                   {"writes", activity.writes},
                   {"cycles", trace.cycles},
                   {"time_s", trace.time().value},
                   {"bandwidth_gb_s", trace.bandwidth() / 1e9},
                   {"peak_gb_s", trace.peak_bandwidth / 1e9},
                   {"row_hit_rate", activity.row_hit_rate()},
                   {"read_latency_cycles", encode(trace.mean_read_latency())},
                   {"activates", activity.activates},
                   {"precharges", activity.precharges},
                   {"refreshes", activity.refreshes},
                   {"read_commands", activity.read_commands},
                   {"write_commands", activity.write_commands},
                   {"energy_j", trace.energy.total().value},
                   {"energy_parts_j", energy_parts(trace.energy)},
                   {"energy_covers", dram_energy_covers},
                   {"host_time_s", trace.host_time.value},
                   {"warnings", trace.warnings}});
}

std::string result_json(const Machine& machine, const GatherStudy& study) {
  const GatherSettings& settings = study.settings;
  Json results = Json::array(), spreads = Json::array();
  for (const auto& of_matrix : study.results) {
    for (const auto& result : of_matrix) results.push_back(gather_keys(result, settings.link));
  }
  for (const GatherSpread& spread : study.spreads()) spreads.push_back(spread_keys(spread));
  return document("memsim gather", machine,
                  {{"simulated", true},
                   {"operation", settings.scatters ? "scatter" : "gather"},
                   {"precision", settings.value_bytes == 4 ? "single" : "double"},
                   {"window", settings.window},
                   {"cache_bytes", settings.module_cache_bytes},
                   {"processor_cache_bytes", settings.processor_cache_bytes},
                   {"link_gb_s", settings.link.bandwidth / 1e9},
                   {"link_latency_s", settings.link.latency.value},
                   {"energy_covers", dram_energy_covers},
                   {"results", results},
                   {"spreads", spreads}});
}

}  // namespace perwatt
