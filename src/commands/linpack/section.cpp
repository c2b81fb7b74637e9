#include <fmt/format.h>

#include <algorithm>

#include "commands/shared/workload_section.hpp"

namespace perwatt::report {
namespace {

std::string grid_of(const Entry& entry) {
  return entry["p"].as_written() + " × " + entry["q"].as_written();
}

/// The name includes the block and the grid if some other solve differs in nothing else.
std::string solve_name(const Entry& entry, const Entries& entries) {
  const auto brief = [](const Entry& one) {
    return one.label("N = " + whole(one["n"].number()) + (one["mixed"].flag() ? ", mixed" : ""));
  };
  if (std::ranges::count(entries, brief(entry), brief) == 1) return brief(entry);
  return fmt::format("{}, block {}, {}", brief(entry), entry["block_size"].as_written(),
                     grid_of(entry));
}

std::string solve_sentence(const Entry& best, std::size_t solves) {
  return fmt::format("{}LINPACK reached {} at N = {} on {}{}{}",
                     best["mixed"].flag() ? "Mixed-precision " : "", rates_text(best),
                     whole(best["n"].number()), best.place(),
                     around(", which is ", percent(best["share_of_peak"]), " of the FMA peak"),
                     solves > 1 ? fmt::format(", the best of {} solves", solves) : "");
}

/// The facts of a solve, whether it was run or only planned.
std::vector<Fact> system_facts(const Entry& entry) {
  const Number resident = entry["resident_share"].maybe();
  const bool has_ranks = entry["p"].number() * entry["q"].number() > 1;
  std::string matrix = resident ? "on the GPU" : "";
  if (resident && resident < 1)
    matrix = percent(resident) + " on the GPU, the rest streamed" +
             around("; the CPUs did ", percent(entry.optional("cpu_share")), " of the work");
  return {{"System", fmt::format("N = {}, block {}, {}{}, {} precision", entry["n"].as_written(),
                                 entry["block_size"].as_written(),
                                 has_ranks ? grid_of(entry) + " ranks of " : "",
                                 counted(entry["threads"], "thread"),
                                 entry["mixed"].flag() ? "mixed" : "double")},
          {"Device",
           listed({entry["device"].text(), around("update by ", entry.optional("blas").text())})},
          {"Matrix", matrix}};
}

void add_solve(const Entry& entry, Section& section) {
  section.facts = system_facts(entry);
  section.add_facts(
      {{"Residual", check_text(entry, plain(entry["residual"])) + " (HPL's limit is 16)"},
       {"Refinement",
        around("", whole(entry["refinements"]),
               " iterations in FP64, after an FP32 factorisation; not a TOP500 result")}});
  add_score(entry,
            around("", percent(entry.score("share_of_peak")), " of the measured FMA peak of ") +
                plain(entry.score("peak_gflops")),
            section);
}

void add_plan(const Entry& plan, Section& section) {
  const auto gigabytes = [&](const char* key) { return plain(plan[key].number() / 1e9, "GB"); };
  section.facts = system_facts(plan);
  std::string memory = gigabytes("rank_host_bytes") + " of host memory";
  if (!plan["fits"].flag()) memory += ", which is more than this node has free";
  if (!plan["resident_share"].is_null())
    memory += "; " + gigabytes("rank_gpu_bytes") + " on its GPU";
  section.add_facts(
      {{"Each rank", memory},
       {"Measured", plain(plan["measured_product_gflops"], "Gflop/s in one rank's products")}});
  if (plan["p"].number() * plan["q"].number() > 1) {
    section.add_facts(
        {{"Assumed", fmt::format("{} like this one, with a latency of {} and {} each",
                                 counted(plan["nodes"], "node"), seconds(plan["latency_s"]),
                                 plain(plan["node_bandwidth_gb_s"], "GB/s"))},
         {"Messages", whole(plan["messages"]) + ", of " + gigabytes("message_bytes") + " in all"}});
  }
  const Field total = plan["predicted_time_s"];
  section.facts.push_back(
      {"Predicted", listed({seconds(total), plain(plan["predicted_gflops"], "Gflop/s"),
                            plan["mixed"].flag() ? "without the refinement" : ""})});
  for (const auto& [name, time] : plan["predicted_parts_s"].members()) {
    section.facts.push_back(
        {"", fmt::format("{:>5} {}", percent(quotient(time, total)), replaced(name, "_", " "))});
  }
}

Section solves_section(const Sources& sources) {
  const Entries entries = entries_of(sources);
  Section section{.title = "LINPACK"};
  Table table = workload_table("Solves", {"N", "Block", "Grid", "Threads", "Residual"}, "rrrrr");
  Chart rate = bar_chart("Rate", "Solve", "Rate", "Gflop/s");
  Chart efficiency = bar_chart("Efficiency", "Solve", "Efficiency", "Gflop/s per W");
  for (const Entry& entry : entries) {
    add_row(entry,
            {whole(entry["n"].number()), whole(entry["block_size"]), grid_of(entry),
             whole(entry["threads"]), plain(entry["residual"])},
            table);
    const std::string name = solve_name(entry, entries);
    rate.add_bar(name, "LINPACK", entry.score("gflops"));
    rate.add_bar(name, "Measured FMA peak", entry.score("peak_gflops"));
    efficiency.add_bar(name, "LINPACK", entry.score("gflops_per_w"));
    if (entry["mixed"].flag()) add_once(section.warnings, "Mixed precision is no TOP500 result.");
  }
  section.tables = {detail(table, entries.size() == 1)};
  const Entry* best = best_of(entries, "gflops");
  if (!entries.empty()) add_solve(best != nullptr ? *best : entries[0], section);
  if (best != nullptr) {
    if (rate.size() > 1) section.charts.push_back(rate);
    if (efficiency.size() > 1) section.charts.push_back(efficiency);
    add_details(*best, entries.size() > 1 ? "the fastest solve" : "", section);
  }
  conclude(entries, best == nullptr ? "" : solve_sentence(*best, entries.size()), section);
  return section;
}

Section plans_section(const Sources& sources) {
  const Entries plans = entries_of(sources, "plans");
  Table table{"Plans",
              {"Result", "N", "Block", "Grid", "Nodes", "GB a rank", "Time", "Gflop/s", "Remark"},
              "lrrrrrrrl"};
  for (const Entry& plan : plans) {
    table.rows.push_back({plan.source.name, whole(plan["n"].number()), whole(plan["block_size"]),
                          grid_of(plan), whole(plan["nodes"]),
                          plain(scaled(plan["rank_host_bytes"], 1e-9)),
                          seconds(plan["predicted_time_s"]), plain(plan["predicted_gflops"]),
                          plan["fits"].flag() ? "" : "more memory than this node has free"});
  }
  const Entry best = std::ranges::max(
      plans, {}, [](const Entry& plan) { return plan["predicted_gflops"].number(); });
  Chart parts = bar_chart("Where the time goes: " + solve_name(best, plans), "Part", "Time", "s");
  for (const auto& [name, time] : best["predicted_parts_s"].members())
    parts.add_bar(replaced(name, "_", " "), "Time", time);
  const std::string nodes = whole(best["nodes"].number());
  Section section{
      .title = "LINPACK dry run",
      .conclusion = fmt::format("LINPACK at N = {} on {} node{} should take {} and reach {}.",
                                whole(best["n"].number()), nodes, nodes == "1" ? "" : "s",
                                seconds(best["predicted_time_s"].number()),
                                plain(best["predicted_gflops"].number(), "Gflop/s")),
      .charts = {parts},
      .tables = {detail(table, plans.size() == 1)},
      .bases = {{"predicted",
                 "No system was solved. The figures are a model's, from the rate "
                 "of this node's matrix products."}}};
  add_plan(best, section);
  return section;
}

std::vector<Section> linpack_sections(const Sources& sources) {
  Sources solves, plans;
  std::ranges::partition_copy(
      sources, std::back_inserter(plans), std::back_inserter(solves),
      [](const Source& source) { return source.optional("plans").size() > 0; });
  std::vector<Section> sections;
  if (!solves.empty()) sections.push_back(for_all_sources<solves_section>(solves)[0]);
  if (!plans.empty()) sections.push_back(for_all_sources<plans_section>(plans)[0]);
  return sections;
}

const Registration<Reporter> linpack_reporter{{"linpack", Weight::workload, linpack_sections}};

}  // namespace
}  // namespace perwatt::report
