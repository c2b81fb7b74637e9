#include <fmt/format.h>

#include <algorithm>

#include "commands/shared/workload_section.hpp"

namespace perwatt::report {
namespace {

std::string matrix_name(const Entry& entry) { return file_name(entry["matrix"]); }

Chart by_shape(const Entries& entries, const char* key, double factor, Chart chart) {
  for (const Entry& entry : entries) {
    if (entry["chosen"].flag()) {
      chart.add_bar(matrix_name(entry), entry.label(entry["backend"].text()),
                    scaled(entry.score(key), factor));
    }
  }
  return chart.size() > 1 ? chart : Chart{};
}

/// Whether other layouts were timed beside the chosen ones.
bool is_compared(const Entries& entries) {
  return std::ranges::any_of(entries, [](const Entry& entry) { return !entry["chosen"].flag(); });
}

Chart by_layout(const Entries& entries) {
  if (!is_compared(entries)) return {};
  Chart chart = bar_chart("Rate by layout", "Matrix", "Rate", "Gflop/s");
  for (const Entry& entry : entries) {
    chart.add_bar(entry.label(matrix_name(entry)), entry["layout"].text(), entry.score("gflops"),
                  entry["chosen"].flag() ? "chosen" : "");
  }
  return chart;
}

std::string spmv_sentence(Entries entries) {
  std::erase_if(entries, [](const Entry& e) { return !e["chosen"].flag() || !e.score("gflops"); });
  if (entries.empty()) return "";
  const auto [slowest, fastest] =
      std::ranges::minmax(entries, {}, [](const Entry& entry) { return entry.score("gflops"); });
  if (entries.size() == 1) {
    return fmt::format(
        "SpMV of {} reached {} on {}{}", matrix_name(fastest), rates_text(fastest), fastest.place(),
        around(", which is ", percent(fastest["bandwidth_share"]), " of the memory bandwidth"));
  }
  return fmt::format("SpMV ran at {} to {}, from {} to {}", plain(slowest.score("gflops")),
                     plain(fastest.score("gflops"), "Gflop/s"), slowest.label(matrix_name(slowest)),
                     fastest.label(matrix_name(fastest)));
}

Number memory_over_csr(const Entry& entry) {
  return quotient(entry["stored_bytes"], entry["csr_bytes"]);
}

std::string break_even(const Entry& entry) {
  if (entry["layout"].text() == "csr" || !entry["verified"].flag()) return "";
  const Number products = entry["products_to_repay"].maybe();
  return products ? "after " + whole(products) + " products" : "never";
}

void add_product(const Entry& entry, Section& section) {
  const Number share = entry.score("bandwidth_share");
  section.facts = {
      {"Matrix", fmt::format("{}: {} × {}, {} {}entries, {} precision", entry["matrix"].text(),
                             whole(entry["rows"]), whole(entry["columns"]), whole(entry["entries"]),
                             entry["complex"].flag() ? "complex " : "", entry["precision"].text())},
      {"Rows", fmt::format("{:.1f} ± {:.1f} entries, at most {}; {} empty",
                           entry["mean_row"].maybe().value_or(0),
                           entry["row_deviation"].maybe().value_or(0), whole(entry["longest_row"]),
                           whole(entry["empty_rows"]))},
      device_fact(entry),
      {"Layout", fmt::format("{}, {} times CSR's memory: {}", entry["layout"].text(),
                             plain(memory_over_csr(entry)), entry["reason"].text())},
      {"Error", check_text(entry, plain(entry["error"], "of the rounding bound"))},
      {"Analysis",
       seconds(entry["analysis_time_s"]) +
           around(", the time of ",
                  whole(quotient(entry["analysis_time_s"], entry.score("time_s"))), " products")},
      {"Break-even", around("", break_even(entry), ", against csr")},
      {"Bandwidth", !share ? ""
                           : fmt::format("{}, {} of the memory's measured {}{}",
                                         plain(entry.score("bandwidth_gb_s"), "GB/s"),
                                         percent(share), plain(entry["memory_bandwidth_gb_s"]),
                                         share > 1 ? ", so the cache serves some" : "")}};
  add_score(entry, "", section);
  add_details(entry, "", section);
}

Section spmv_section(const Sources& sources) {
  const Entries entries = entries_of(sources);
  Table table = workload_table("Products",
                               {"Matrix", "Layout", "Rows", "Entries", "GB/s", "Of the bandwidth",
                                "Size over CSR", "Break-even"},
                               "llrrrrrl");
  std::vector<std::string> precisions;
  for (const Entry& entry : entries) {
    add_once(precisions, entry.label(entry["precision"].text()));
    add_row(
        entry,
        {matrix_name(entry),
         entry["layout"].text() +
             (entry["chosen"].flag() && is_compared(entries) ? ", chosen" : ""),
         whole(entry["rows"]), whole(entry["entries"]), plain(entry.score("bandwidth_gb_s")),
         percent(entry.score("bandwidth_share")), plain(memory_over_csr(entry)), break_even(entry)},
        table);
  }
  Section section{.title = "SpMV",
                  .facts = {{"Precision", listed(precisions)}},
                  .tables = {detail(table, entries.size() == 1)}};
  section.charts = {
      by_shape(entries, "gflops", 1, bar_chart("Rate by shape", "Matrix", "Rate", "Gflop/s")),
      by_shape(entries, "bandwidth_share", 100,
               bar_chart("Share of the memory bandwidth", "Matrix", "Share", "%")),
      by_shape(entries, "gflops_per_w", 1,
               bar_chart("Efficiency by shape", "Matrix", "Efficiency", "Gflop/s per W")),
      by_layout(entries)};
  const auto is_chosen = [](const Entry& entry) { return entry["chosen"].flag(); };
  if (std::ranges::count_if(entries, is_chosen) == 1)
    add_product(*std::ranges::find_if(entries, is_chosen), section);
  if (const Number spread = sources[0]["slowest_over_fastest"].maybe();
      spread && sources.size() == 1)
    section.notes.push_back(fmt::format("The slowest rate is {:.2f} of the fastest.", *spread));
  conclude(entries, spmv_sentence(entries), section);
  return section;
}

const Registration<Reporter> spmv_reporter{
    {"spmv", Weight::workload, for_all_sources<spmv_section>}};

}  // namespace
}  // namespace perwatt::report
