#include <fmt/format.h>

#include <algorithm>

#include "commands/shared/workload_section.hpp"
#include "report/measurement_parts.hpp"

namespace perwatt::report {
namespace {

/// The entry of an absent back end has few keys.
Table forces_table(const Entries& entries) {
  Table table = workload_table(
      "Force evaluations",
      {"Kernel", "Precision", "N", "Force error", "N²-equivalent/s", "Of the best", "Device"},
      "llrrrrl");
  for (const Entry& entry : entries) {
    add_row(entry,
            {entry.optional("kernel").text(), entry.optional("precision").text(),
             whole(entry.optional("n")), scientific(entry.optional("median_force_error")),
             scientific(entry.score("interactions_per_s")),
             percent(entry.optional("share_of_best")), entry.optional("device").text()},
            table);
  }
  return detail(table, entries.size() == 1);
}

/// Results of release 0.1.0 count a third-law kernel's flops as if it evaluated all N² pairs.
void warn_of_inflated_flops(const Entries& entries, Section& section) {
  for (const Entry& entry : entries) {
    if (entry.score("gflops") && entry["kernel"].text() == "third-law" &&
        entry.optional("n2_equivalent_gflops").is_null())
      add_once(
          section.warnings,
          "This result gives a third-law kernel's Gflop/s as N²-equivalent. It does fewer flops.");
  }
}

void add_forces(const Entry& entry, Section& section) {
  const bool is_third_law = entry["kernel"].text() == "third-law";
  const std::string tiling =
      entry["tile"].number() == 0
          ? ""
          : fmt::format("tile {}, {} per thread, unrolled {}, ", entry["tile"].as_written(),
                        counted(entry["targets_per_thread"], "target"),
                        entry["unroll"].as_written());
  section.add_facts(
      {{"Particles", fmt::format("N = {}, {} precision, softening {}", entry["n"].as_written(),
                                 entry["precision"].text(), entry["softening"].as_written())},
       device_fact(entry),
       {"Kernel", fmt::format("{} on {}{}: {}{}", entry["kernel"].text(), entry["backend"].text(),
                              entry["potential"].flag() ? " with potential" : "", tiling,
                              counted(entry["threads"], "thread"))},
       {"Force error",
        check_text(entry, scientific(entry["median_force_error"]) + " (median, against FP64)")},
       {"Pairs", around("", scientific(entry.score("evaluated_pairs_per_s")),
                        is_third_law ? " evaluated pairs/s" : " interactions/s")}});
  if (is_third_law && entry["verified"].flag()) {
    section.facts.push_back(
        {"N²-equivalent", listed({scientific(entry.score("interactions_per_s")) + " interactions/s",
                                  plain(entry.optional("n2_equivalent_gflops"), "Gflop/s")})});
  }
  section.facts.push_back(
      {"Per joule", around("", scientific(entry.score("interactions_per_j")), " interactions")});
  add_details(entry, "", section);
}

Chart models_chart(const Entries& entries, const char* key, const char* title, const char* unit) {
  Chart chart = bar_chart(title, "Back end", "Interactions", unit);
  for (const Entry& entry : entries) {
    if (!entry.score(key)) continue;
    const std::string kernel = entry["kernel"].text();
    chart.add_bar(entry.label(entry["backend"].text()),
                  fmt::format("{}, {}", kernel, entry["precision"].text()),
                  *entry.score(key) / 1e9);
    if (kernel == "third-law")
      chart.caption = "A third-law kernel evaluates half of the pairs, and is credited with all.";
  }
  return chart.size() > 1 ? chart : Chart{};
}

Section bench_section(const Sources& sources) {
  const Entries entries = entries_of(sources);
  Section section{.title = "N-body forces", .tables = {forces_table(entries)}};
  section.charts = {
      models_chart(entries, "interactions_per_s", "Programming models: rate", "10⁹ per s"),
      models_chart(entries, "interactions_per_j", "Programming models: efficiency", "10⁹ per J")};
  const Entry* best = best_of(entries, "interactions_per_s");
  const auto count =
      std::ranges::count_if(entries, [](const Entry& entry) { return entry["verified"].flag(); });
  std::string sentence;
  if (best != nullptr) {
    sentence = fmt::format(
        "N-body forces ran at {} billion interactions a second on {} with the {} kernel{}",
        plain(scaled(best->score("interactions_per_s"), 1e-9)), best->place(),
        (*best)["kernel"].text(), count > 1 ? fmt::format(", the fastest of {}", count) : "");
  }
  if (count == 1 || (entries.size() == 1 && entries[0]["unavailable"].is_null())) {
    const Entry& only = best != nullptr ? *best : entries[0];
    add_forces(only, section);
    add_score(only, "", section);
  }
  warn_of_inflated_flops(entries, section);
  conclude(entries, sentence, section);
  return section;
}

Chart error_chart(const Source& source, const char* key, const std::string& name) {
  std::vector<double> times;
  std::vector<Number> errors;
  for (const Field& pause : source["history"].items()) {
    times.push_back(pause["time"].number());
    errors.push_back(pause[key].maybe());
  }
  Series line = thinned_line(name, 0, times, errors);
  if (line.points.size() <= 50) line.look = Look::curve;
  return {name + " over time", {"Time", "model units"}, {name, "relative"}, {line}};
}

Section simulation_section(const Source& source) {
  const Entries entries = entries_of({source});
  const auto history = source["history"].items();
  if (entries.empty()) source["results"].refuse("is empty");
  if (history.empty()) source["history"].refuse("is empty");
  Section section{
      .title = "N-body simulation",
      .facts = {{"Integrator", source["integrator"].text()},
                {"Simulated time",
                 fmt::format("{:g} to {:g}, in {} steps of {}{}", history[0]["time"].number(),
                             history.back()["time"].number(),
                             history.back()["step"].number() - history[0]["step"].number(),
                             source["integrator"].text() == "hermite" ? "at most " : "",
                             source["time_step"].as_written())},
                figure_fact("Worst energy error", scientific(source["worst_energy_error"])),
                {"Last energy error", scientific(source["energy_error"])},
                {"Momentum error", scientific(source["momentum_error"])},
                {"Snapshots", source["snapshot_folder"].is_null()
                                  ? "none; --output FOLDER keeps them"
                                  : around("", whole(source.optional("snapshots")), " in ") +
                                        source["snapshot_folder"].text()}},
      .charts = {error_chart(source, "energy_error", "Energy error"),
                 error_chart(source, "momentum_error", "Momentum error")},
      .tables = {forces_table(entries)}};
  add_forces(entries[0], section);
  section.add_facts({figure_fact("Run time", seconds(source["run_time_s"])),
                     {"Rate", plain(entries[0].score("gflops"), "Gflop/s")},
                     figure_fact("Energy used", joules(source["run_energy_j"]),
                                 entries[0]["energy_complete"].flag() ? "" : "incomplete"),
                     {"Mean power", watts(mean_power(entries[0].field))}});
  if (source["worst_energy_error"].maybe() > 0.01)
    section.warnings.emplace_back(
        "The energy changed by over 1%, so the orbits cannot be trusted. Use a shorter --dt, more "
        "softening, or Hermite; far from the origin, use --precision double.");
  const std::string sentence =
      fmt::format("The run of N = {} reached time {:g} in {}{}", whole(entries[0]["n"].number()),
                  history.back()["time"].number(), seconds(source["run_time_s"].number()),
                  around(", with a relative energy error of at most ",
                         scientific(source["worst_energy_error"])));
  conclude(entries, entries[0]["verified"].flag() ? sentence : "", section);
  return section;
}

std::vector<Section> nbody_sections(const Sources& sources) {
  Sources benches, runs;
  std::ranges::partition_copy(sources, std::back_inserter(runs), std::back_inserter(benches),
                              [](const Source& source) { return source["mode"].text() == "run"; });
  auto sections = for_each_source<simulation_section>(runs);
  if (!benches.empty())
    sections.insert(sections.begin(), for_all_sources<bench_section>(benches)[0]);
  return sections;
}

const Registration<Reporter> nbody_reporter{{"nbody", Weight::workload, nbody_sections}};

}  // namespace
}  // namespace perwatt::report
