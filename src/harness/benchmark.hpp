#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/result_file.hpp"
#include "core/registry.hpp"
#include "harness/workload.hpp"

namespace perwatt::cli {

/// The device on which the suite runs a benchmark, and how large the problem should be.
struct SuiteSize {
  enum class Scale { small, quick, full };

  Scale scale = Scale::quick;
  bool is_gpu = false;
  double cpus = 1;
};

/// Each benchmark registers itself, and so becomes part of the suite.
struct Benchmark {
  std::string_view name;
  /// The suite runs the benchmarks in this order.
  int position = 0;
  /// The command line for the suite. It must not depend on timing or on a knob.
  std::string (*suite_command)(SuiteSize size);
};

/// The work that a device should do in one run, in a benchmark's own unit.
struct WorkBudget {
  double of_gpu = 0;
  double of_each_cpu = 0;
  double most_repeats = 0;
};

/// Times, meters, verifies, prints and saves the cases of one benchmark command. Every rank makes
/// the same calls, and only the first prints and keeps the results.
class Harness {
 public:
  Harness(const char* command, const Context& context, const Cluster& cluster)
      : command_(command), context_(context), cluster_(cluster), file_(context) {}

  [[nodiscard]] const Host& host() const { return context_.host; }
  [[nodiscard]] const Cluster& cluster() const { return cluster_; }
  /// The keys of the result. A benchmark may add its own beside "results".
  [[nodiscard]] Json& body() { return body_; }

  /// How often to repeat a piece of `work` in one run, unless the user has `chosen` a number. It
  /// follows from the devices and never from timing, so that the trials of a tuning do equal work.
  [[nodiscard]] long repeats_for(long chosen, double work, bool is_gpu,
                                 const WorkBudget& budget) const;

  /// Runs a workload and adds its entry to "results". A wrong answer fails the command.
  WorkloadResult run(const Workload& workload);
  /// Makes the command fail once it is done.
  void fail(const std::string& message) { add_once(failures_, message); }

  /// Prints the entries since the last call, and saves all of them. A benchmark that prints them
  /// in a format of its own turns `prints_section` off.
  void end_case(bool prints_section = true);
  /// Prints the cases side by side if there were several, and saves the result and its report.
  [[nodiscard]] ExitStatus finish();

 private:
  const char* command_;
  const Context& context_;
  const Cluster& cluster_;
  ResultFile file_;
  Json body_{{"results", Json::array()}};
  std::ptrdiff_t printed_entries_ = 0;
  int printed_cases_ = 0;
  std::vector<std::string> failures_;
  bool has_failed_ = false;
};

}  // namespace perwatt::cli
