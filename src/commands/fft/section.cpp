#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "commands/shared/workload_section.hpp"

namespace perwatt::report {
namespace {

std::string fft_size(const Entry& entry) { return listed(entry["size"].texts(), "×"); }

std::string fft_kind(const Entry& entry) {
  return listed(
      {entry["precision"].text(), entry["real"].flag() ? "real" : "complex",
       entry["inverse"].flag() ? "inverse" : "", entry["in_place"].flag() ? "in place" : ""},
      " ");
}

/// A curve for each kind of transform and number of dimensions, through the powers of two.
Chart by_size(const Entries& entries, const char* key, const Axis& quantity) {
  Chart chart{
      quantity.name + " by size", {"Points in a transform", "", Scale::logarithmic}, quantity};
  Axis groups;
  const bool is_one_kind =
      std::ranges::count(entries, fft_kind(entries[0]), fft_kind) == std::ssize(entries);
  for (const Entry& entry : entries) {
    const auto size = entry["size"].numbers();
    const std::string name = fmt::format("{}, {}D{}", entry["backend"].text(), size.size(),
                                         is_one_kind ? "" : ", " + fft_kind(entry));
    if (!entry.score(key)) continue;
    const double points = std::reduce(size.begin(), size.end(), 1.0, std::multiplies{});
    if (!(points >= 1)) entry["size"].refuse("is not a size");
    const bool is_power_of_two = std::exp2(std::round(std::log2(points))) == points;
    Series& series = is_power_of_two
                         ? chart.series_named(entry.label(name), Look::curve)
                         : chart.series_named(entry.label(name) + ", not 2ⁿ", Look::rings);
    series.colour = static_cast<int>(groups.place_of(entry.label(name)));
    series.points.push_back({points, entry.score(key), fft_size(entry)});
  }
  for (Series& series : chart.series) std::ranges::stable_sort(series.points, {}, &Point::x);
  return chart;
}

std::string fft_sentence(const Entry& best, const Entries& entries) {
  Number lowest = best.score("gflops");
  for (const Entry& entry : entries)
    lowest = std::min(*lowest, entry.score("gflops").value_or(*lowest));
  return fmt::format(
      "The FFT reached {} at size {} on {}{}", rates_text(best), fft_size(best), best.place(),
      lowest == best.score("gflops") ? ""
                                     : fmt::format("; the slowest of {} transforms ran at {}",
                                                   entries.size(), plain(lowest, "Gflop/s")));
}

void add_transform(const Entry& entry, Section& section) {
  const Number batch = entry["transforms"].maybe();
  section.facts = {
      {"Transform",
       fmt::format("{}{}: {} {}, {} precision{}", fft_size(entry),
                   batch > 1 ? ", batch " + whole(batch) : "",
                   entry["inverse"].flag() ? "inverse" : "forward",
                   entry["real"].flag() ? "real" : "complex", entry["precision"].text(),
                   entry["in_place"].flag() ? ", in place" : "")},
      device_fact(entry),
      {"Plan", entry["plan_origin"].text() + ", in " + seconds(entry["planning_time_s"])}};
  for (const std::string& pass : entry["plan"].texts()) section.facts.push_back({"", pass});
  section.facts.push_back(
      {"Error", check_text(entry, scientific(entry["error"]) + " (relative, L2)")});
  add_score(entry, plain(entry.score("bandwidth_gb_s"), "GB/s"), section);
  add_details(entry, "", section);
}

Section fft_section(const Sources& sources) {
  const Entries entries = entries_of(sources);
  Section section{.title = "FFT"};
  Table table = workload_table("Transforms", {"Kind", "Size", "Batch", "Error", "GB/s"}, "lrrrr");
  for (const Entry& entry : entries) {
    add_row(entry,
            {fft_kind(entry), fft_size(entry), whole(entry["transforms"]),
             scientific(entry["error"]), plain(entry.score("bandwidth_gb_s"))},
            table);
  }
  section.tables = {detail(table, entries.size() == 1)};
  const Entry* best = best_of(entries, "gflops");
  if (best != nullptr) section.facts = {device_fact(*best)};
  if (entries.size() > 1) {
    section.charts = {
        by_size(entries, "gflops", {"Rate", "Gflop/s", Scale::from_zero}),
        by_size(entries, "gflops_per_w", {"Efficiency", "Gflop/s per W", Scale::from_zero})};
  } else if (!entries.empty()) {
    add_transform(entries[0], section);
  }
  conclude(entries, best == nullptr ? "" : fft_sentence(*best, entries), section);
  return section;
}

const Registration<Reporter> fft_reporter{{"fft", Weight::workload, for_all_sources<fft_section>}};

}  // namespace
}  // namespace perwatt::report
