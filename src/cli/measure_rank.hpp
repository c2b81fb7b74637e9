#pragma once

#include "cli/output.hpp"
#include "cli/run_options.hpp"
#include "job/rank.hpp"
#include "measure/runner.hpp"

namespace perwatt::cli {

/// A measurement that took this long is kept even without --json.
constexpr Seconds long_run{30};

/// What `measure` does when a launcher has started it once for each rank.
struct RankedMeasure {
  const Context& context;
  const RunOptions& options;
  RunRequest request;
  Plan plan;
  Rank rank;
  /// Set if a perwatt outside the launcher will collect the parts from there.
  std::optional<Path> parts;
  /// Only tell that perwatt what this node can do.
  bool reports_capabilities = false;

  [[nodiscard]] ExitStatus run() const;
};

/// Prints a measurement to stderr and saves it. Failures go into `exit_status`.
void report(const RunSeries& series, const Host& host, const ResultFile& file, bool is_quiet,
            ExitStatus& exit_status);

}  // namespace perwatt::cli
