#pragma once

#include "commands/suite/node_runs.hpp"

namespace perwatt {

/// Runs a benchmark again and again on all of a node's devices together. Once their temperatures
/// are steady over `settling`, the next whole run on each counts, while the others keep going.
/// Without a temperature it waits that long; with one that keeps moving, twenty times as long.
[[nodiscard]] JointLoad load_together(const SuiteRules& rules, const cli::Benchmark& benchmark,
                                      SuiteNode& node, const Setting& setting, Seconds settling);

}  // namespace perwatt
