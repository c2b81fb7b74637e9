#pragma once

#include "cli/result_file.hpp"
#include "commands/shared/run_options.hpp"
#include "job/rank.hpp"
#include "measure/runner.hpp"
#include "results/run_series.hpp"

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
  /// Nothing runs, and that perwatt is only told what this node can do.
  bool reports_capabilities = false;

  [[nodiscard]] ExitStatus run() const;
};

/// The whole result, which counts as simulated if any of its nodes was.
[[nodiscard]] Json series_result(const RunSeries& series, const ResultFile& file);

/// Prints a measurement to stderr and saves it. Failures go into `exit_status`.
void show_and_save(const RunSeries& series, const ResultFile& file, bool is_quiet,
                   ExitStatus& exit_status);

}  // namespace perwatt::cli
