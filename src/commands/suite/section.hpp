#pragma once

#include "commands/shared/workload_section.hpp"

// The parts of a suite's section.
namespace perwatt::report {

/// Each model of device's limits, and the workloads beneath them.
[[nodiscard]] Chart roofline(const Entries& devices, const Entries& results);

/// The figures, charts and table of `--over`, if the suite has them.
void add_default_setting(const Source& source, Section& section);

/// What was found on the nodes, and their charts if there are several.
void add_suite_nodes(const Entries& nodes, const Entries& results, Section& section);

/// The node, after the name of its file if that is needed to tell it from others.
[[nodiscard]] std::string node_name(const Entry& entry, const char* key = "node");

}  // namespace perwatt::report
