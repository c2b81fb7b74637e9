#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "commands/green500/assessment.hpp"

namespace perwatt {
namespace {

struct Showing {
  Status status = Status::cannot_show;
  std::string evidence;
};

Status holds(bool condition) { return condition ? Status::meets : Status::fails; }

/// Stamps are rounded, and a logger's loop is not exact.
bool is_about(Seconds time, Seconds most) { return time <= most * 1.1; }

Showing duration(const Green500& green, int /*level*/) {
  const Seconds length = green.core.span.length();
  return {holds(length >= Seconds{60}), fmt::format("{:.6g} s", length.value)};
}

Showing sampling(const Green500& green, int level) {
  if (level == 3)
    return {holds(green.is_energy), green.is_energy ? "an energy counter" : "readings of power"};
  if (is_about(green.core.usual_interval, {1})) return {Status::meets, "readings at 1 Hz or more"};
  return {Status::cannot_show, fmt::format("needs the meter's inner rate; it reports each {:.4g} s",
                                           green.core.usual_interval.value)};
}

Showing intervals(const Green500& green, int /*level*/) {
  const Average& core = green.core;
  const bool are_equal = is_about(core.longest_interval, core.usual_interval) &&
                         is_about(core.usual_interval, core.shortest_interval);
  const auto shortest = fmt::format("{:.4g} s", core.shortest_interval.value);
  const auto longest = fmt::format("{:.4g} s", core.longest_interval.value);
  return {holds(are_equal && core.longest_interval <= core.span.length() * 0.1),
          shortest == longest ? longest : shortest + " to " + longest};
}

Showing edges(const Green500& green, int level) {
  if (level == 3) {
    return {holds(green.core.uncovered <= Seconds{5}),
            fmt::format("{:.4g} s", green.core.uncovered.value)};
  }
  if (green.is_energy || green.stamps != Stamps::unstated)
    return {Status::meets, "intervals across them are left out"};
  return {Status::cannot_show, "give --stamps, to leave out intervals across them"};
}

Showing span(const Green500& green, int level) {
  if (level == 1 || green.job_power) return {Status::meets, "covered"};
  return {Status::cannot_show, "give --job-start and --job-end"};
}

Showing readings(const Green500& green, int /*level*/) {
  return {holds(green.core.readings >= 10),
          fmt::format("{} in the core phase", green.core.readings)};
}

Showing fraction(const Green500& green, int level) {
  if (!green.coverage.nodes)
    return {Status::cannot_show, "give --nodes-measured and --nodes-total"};
  const auto [measured, total] = *green.coverage.nodes;
  const double kilowatts = green.core.power.value / 1000;
  const std::array<bool, 3> is_enough{
      kilowatts >= 40 || (measured * 10 >= total && kilowatts >= 2 && measured >= 15),
      measured * 8 >= total && kilowatts >= 10 && measured >= 15, false};
  return {holds(measured == total || is_enough[level - 1]),
          fmt::format("{} of {} nodes, {:.5g} kW", measured, total, kilowatts)};
}

Showing subset(const Green500& green, int /*level*/) {
  const auto& nodes = green.coverage.nodes;
  if (nodes && nodes->measured == nodes->total) return {Status::meets, "every node is measured"};
  return {Status::cannot_show, "needs how the nodes were chosen"};
}

Showing subsystems(const Green500& green, int level) {
  if (!green.coverage.interconnect)
    return {Status::cannot_show, "give --interconnect-power; 0W if it is metered"};
  return {level == 1 ? Status::meets : Status::cannot_show, "only the interconnect is stated"};
}

Showing idle(const Green500& /*green*/, int /*level*/) {
  return {Status::cannot_show, "needs a measurement of the idle machine"};
}

Showing conversion(const Green500& /*green*/, int /*level*/) {
  return {Status::cannot_show, "needs the meter's place in the supply"};
}

Showing accuracy(const Green500& /*green*/, int /*level*/) {
  return {Status::cannot_show, "needs the meter's data sheet"};
}

struct RuleRow {
  const char* name;
  Showing (*check)(const Green500& green, int level);
  /// For each level; null where it has no such rule.
  std::array<const char*, 3> requirements;
};

constexpr std::array<const char*, 3> from_level(int first, const char* requirement) {
  return {first > 1 ? nullptr : requirement, requirement, requirement};
}

constexpr std::array<const char*, 3> below_level_3(const char* requirement,
                                                   const char* at_level_3 = nullptr) {
  return {requirement, requirement, at_level_3};
}

constexpr RuleRow rule_rows[] = {
    {"duration", duration, from_level(1, "a core phase of 60 s or more")},
    {"sampling", sampling,
     below_level_3("1 Hz or more inside the meter", "continuously integrated energy")},
    {"intervals", intervals, below_level_3("equal intervals, at most 10% of the core phase")},
    {"edges", edges,
     below_level_3("no interval across an edge of the core phase",
                   "at most 5 s uncovered at each end")},
    {"span",
     span,
     {"the entire core phase", "the full run, and its average", "the full run, and its average"}},
    {"readings", readings, from_level(2, "10 readings or more in the core phase")},
    {"idle", idle, from_level(2, "a measurement of idle power")},
    {"fraction",
     fraction,
     {"all nodes; or 40 kW; or 1/10, 2 kW and 15 nodes", "all nodes; or 1/8, 10 kW and 15 nodes",
      "all nodes"}},
    {"subset", subset, below_level_3("random whole chassis, of every type of node")},
    {"subsystems",
     subsystems,
     {"the interconnect measured or estimated", "every subsystem measured or estimated",
      "every subsystem measured"}},
    {"conversion",
     conversion,
     {"conversion loss metered, or by the maker's model",
      "conversion loss metered, or from one supply", "conversion loss metered during the run"}},
    {"accuracy", accuracy, {"a meter within 5%", "a meter within 2%", "a meter within 1%"}}};

}  // namespace

Status Level::status() const { return std::ranges::max(rules, {}, &Rule::status).status; }

std::vector<Level> judge(const Green500& green) {
  std::vector<Level> levels{{1}, {2}, {3}};
  for (Level& level : levels) {
    for (const RuleRow& row : rule_rows) {
      const char* requirement = row.requirements[level.number - 1];
      if (requirement == nullptr) continue;
      const auto [status, evidence] = row.check(green, level.number);
      level.rules.push_back({row.name, requirement, status, evidence});
    }
  }
  return levels;
}

}  // namespace perwatt
