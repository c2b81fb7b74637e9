#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "commands/memsim/basis.hpp"
#include "commands/shared/workload_section.hpp"
#include "core/statistics.hpp"

namespace perwatt::report {
namespace {

double pins_of(const Entry& entry) {
  return entry["channels"].number() * entry["width_bits"].number();
}

std::string wiring_of(const Entry& entry) {
  return entry["channels"].as_written() + " × " + entry["width_bits"].as_written();
}

/// A kind of memory, of any number of channels. The device is named if there are several.
std::string memory_name(const Entry& entry, const Entries& entries) {
  const auto device = [](const Entry& one) { return file_name(one["device"]); };
  const bool is_one_device =
      std::ranges::count(entries, device(entry), device) == std::ssize(entries);
  return entry.label(listed({entry["memory"].text(), is_one_device ? "" : device(entry),
                             entry["width_bits"].as_written() + "-bit channels"}));
}

/// Adds the series in one order, so that a kind of memory has the same colour in every chart.
void add_memories(const Entries& entries, Look look, Chart& chart) {
  for (const Entry& entry : entries) chart.series_named(memory_name(entry, entries), look);
}

bool has_first_pins(const Entry& entry, const Entries& entries) {
  return pins_of(entry) == pins_of(entries[0]);
}

/// The median over the matrices, for each kind of memory.
Chart by_pins(const Entries& entries, const char* key, Axis quantity) {
  std::map<std::pair<std::string, double>, std::vector<double>> scores;
  for (const Entry& entry : entries) {
    if (entry.score(key) && pins_of(entry) > 0)
      scores[{memory_name(entry, entries), pins_of(entry)}].push_back(*entry.score(key));
  }
  Chart chart{
      quantity.name + " by pins", {"Data pins", "", Scale::logarithmic}, std::move(quantity)};
  add_memories(entries, Look::curve, chart);
  for (const auto& [design, values] : scores)
    chart.series_named(design.first, Look::curve).points.push_back({design.second, median(values)});
  chart.caption = "Medians over the matrices.";
  return chart.size() > chart.series.size() ? chart : Chart{};
}

Chart memories_by_shape(const Entries& entries, const char* key, const Axis& quantity) {
  Chart chart = bar_chart(quantity.name + " by shape", "Matrix", quantity.name, quantity.unit);
  add_memories(entries, Look::bars, chart);
  for (const Entry& entry : entries) {
    if (!has_first_pins(entry, entries)) continue;
    chart.add_bar(file_name(entry["matrix"]), memory_name(entry, entries), entry.score(key));
    chart.caption = fmt::format("With {:g} data pins.", pins_of(entry));
  }
  return chart;
}

std::string gather_sentence(const Entries& entries) {
  std::vector<std::string> ranges;
  for (const char* kind : {"gather", "cached"}) {
    std::vector<double> rates;
    for (const Entry& entry : entries) {
      if (entry["memory"].text() == kind && has_first_pins(entry, entries) &&
          entry.score("gather_gb_s"))
        rates.push_back(*entry.score("gather_gb_s"));
    }
    if (rates.empty()) continue;
    const auto [least, most] = std::ranges::minmax(rates);
    ranges.push_back(fmt::format("{} memory would move {}{}", kind,
                                 least == most ? "" : plain(least) + " to ", plain(most, "GB/s")));
  }
  if (ranges.empty()) return "No simulation gave the right values, so there is no score.";
  return fmt::format("With {:g} data pins, {}.", pins_of(entries[0]), listed(ranges, ", and "));
}

Table simulations_table(const Entries& entries) {
  Table table{"Products",
              {"Result", "Matrix", "Memory", "Device", "Channels × bits", "GB/s", "Link, GB/s",
               "Gflop/s", "Energy per entry", "Bottleneck"},
              "llllrrrrrl"};
  for (const Entry& entry : entries) {
    table.rows.push_back(
        {entry.source.name, file_name(entry["matrix"]), entry["memory"].text(),
         file_name(entry["device"]), wiring_of(entry), plain(entry.score("gather_gb_s")),
         plain(entry["link_gb_s"]), plain(entry.score("gflops")),
         joules(entry.score("energy_per_entry_j")),
         entry["verified"].flag() ? entry["bottleneck"].text() : "FAILED: wrong values"});
  }
  return table;
}

/// Each memory over all matrices of a result.
Table spreads_table(const Sources& sources) {
  Table table{"Memories across the matrices",
              {"Result", "Memory", "Device", "Channels × bits", "Least GB/s", "Median", "Most",
               "Spread", "Fills the link", "Median Gflop/s", "Energy per entry"},
              "lllrrrrrrrr"};
  for (const Entry& memory : entries_of(sources, "spreads")) {
    if (memory["matrices"].number() < 2) continue;
    table.rows.push_back(
        {memory.source.name, memory["memory"].text(), file_name(memory["device"]),
         wiring_of(memory), plain(memory["least_gb_s"]), plain(memory["median_gb_s"]),
         plain(memory["most_gb_s"]), around("", plain(memory["spread"]), "×"),
         memory["above_link"].is_null()
             ? ""
             : memory["above_link"].as_written() + " of " + memory["matrices"].as_written(),
         plain(memory["median_gflops"]), joules(memory["median_energy_per_entry_j"])});
  }
  return table;
}

std::string cache_text(const Field& bytes) {
  const double kib = bytes.number() / 1024;
  if (kib == 0) return "no cache";
  return kib >= 1024 ? fmt::format("a cache of {:g} MiB", kib / 1024)
                     : fmt::format("a cache of {:g} KiB", kib);
}

Section gather_section(const Sources& sources) {
  const Entries entries = entries_of(sources);
  Section section{.title = "Gather memory",
                  .conclusion = gather_sentence(entries),
                  .summary = spreads_table(sources),
                  .tables = {simulations_table(entries)},
                  .bases = {memory_model()}};
  const std::pair<const char*, Axis> quantities[] = {
      {"gather_gb_s", {"Throughput", "GB/s", Scale::from_zero}},
      {"gflops", {"SpMV rate", "Gflop/s", Scale::from_zero}},
      {"energy_per_entry_j", {"Energy per entry", "J", Scale::from_zero}}};
  for (const auto& [key, quantity] : quantities)
    section.add_charts(
        {memories_by_shape(entries, key, quantity), by_pins(entries, key, quantity)});
  for (const Source& source : sources) {
    const auto add = [&](const char* name, const std::string& value) {
      section.facts.push_back({listed({source.name, name}, " · "), value});
    };
    add("Operation", fmt::format("{} in {} precision, with up to {} values under way",
                                 source["operation"].text(), source["precision"].text(),
                                 whole(source["window"])));
    add("Gather", fmt::format("a module with {}, behind a link of {:g} GB/s and {}",
                              cache_text(source["cache_bytes"]), source["link_gb_s"].number(),
                              seconds(source["link_latency_s"])));
    add("Cached", fmt::format("a processor's own memory with {}, and no link",
                              cache_text(source["processor_cache_bytes"])));
  }
  section.facts.push_back({"GB/s", "is the memory's alone; Gflop/s and energy are with the link"});
  section.facts.push_back({"Energy covers", coverage(sources[0].root)});
  return section;
}

const Registration<Reporter> gather_reporter{
    {"memsim gather", Weight::simulation, for_all_sources<gather_section>}};

}  // namespace
}  // namespace perwatt::report
