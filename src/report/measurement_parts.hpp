#pragma once

#include "report/section.hpp"

// The parts of a section that any measurement gives, be it of a command or of a workload.
namespace perwatt::report {

/// Adds the measurement's warnings, and whether it has energy.
void add_remarks(const Source& source, const Field& measurement, Section& section);

/// Adds charts of power, clocks and temperatures over time, with the regions shaded. `subject` goes
/// into their titles. With `is_printed`, a terminal draws the power too.
void add_trace_charts(const Field& measurement, const std::string& subject, Section& section,
                      bool is_printed = false);

/// The figures of its energy and its mean power. `spread` follows the energy.
[[nodiscard]] std::vector<Fact> energy_facts(const Field& measurement,
                                             const std::string& spread = "");

[[nodiscard]] Number mean_power(const Field& measurement);

/// The highest power in its trace.
[[nodiscard]] Number highest_power(const Field& measurement);

/// A line through the values, thinned to what a chart can show without losing an extreme.
[[nodiscard]] Series thinned_line(std::string name, int colour, const std::vector<double>& x,
                                  const std::vector<Number>& y);

struct NodeValue {
  std::string name;
  Number value;
  bool stands_out = false;
};

[[nodiscard]] Chart node_chart(std::string title, Axis quantity,
                               const std::vector<NodeValue>& nodes);

/// Adds the charts and the table of its nodes, if it has several.
void add_nodes(const Field& measurement, Section& section);

}  // namespace perwatt::report
