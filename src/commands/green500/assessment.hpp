#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/green500/core_power.hpp"
#include "results/measurement.hpp"

namespace perwatt {

/// The rules that `judge` applies.
constexpr const char* methodology = "EE HPC WG, working copy of version 3.0 (November 2024)";

/// These go from best to worst.
enum class Status { meets, cannot_show, fails };

inline const char* status_name(Status status) {
  constexpr const char* names[] = {"meets", "cannot_show", "fails"};
  return names[static_cast<int>(status)];
}

struct Rule {
  std::string name;
  std::string requirement;
  Status status = Status::cannot_show;
  std::string evidence;

  void fields(auto& field) {
    field("name", name);
    field("requirement", requirement);
    field("status", status_name(status));
    field("evidence", evidence);
  }
};

struct Level {
  int number = 0;
  std::vector<Rule> rules;

  /// A level has the status of its weakest rule.
  [[nodiscard]] Status status() const;

  void fields(auto& field) {
    field("level", number);
    field("status", status_name(status()));
    field("rules", rules);
  }
};

struct NodeCounts {
  long measured = 0;
  long total = 0;
};

/// What the meter saw of the machine, as the user states it.
struct Coverage {
  std::optional<NodeCounts> nodes;
  /// The power of the whole machine's interconnect, which the trace does not hold.
  std::optional<Watts> interconnect;

  [[nodiscard]] Watts whole_machine(Watts measured) const;
};

struct Period {
  Timestamp start;
  Timestamp end;
};

/// The run, on its own clock.
struct Submission {
  double gflops = 0;
  Period core;
  /// From the job's launch to its end.
  std::optional<Period> job;
  /// The times come from a log, so the user has not said that they are on the trace's clock.
  bool is_logged = false;
  Coverage coverage;
  Averaging averaging;
  std::vector<std::string> warnings;
};

/// The result of `green500`.
struct Green500 {
  double gflops = 0;
  /// The power of the whole machine in the core phase.
  Watts power;
  std::optional<Watts> job_power;
  /// The core phase as the meter saw it, before any scaling.
  Average core;
  Clock clock = Clock::utc;
  Stamps stamps = Stamps::unstated;
  Coverage coverage;
  std::vector<std::string> columns;
  bool is_energy = false;
  /// The meter's power, thinned, with times from the start of the core phase.
  std::vector<PowerPoint> trace;
  std::vector<Level> levels;
  std::vector<std::string> notes;
  std::vector<std::string> warnings;

  [[nodiscard]] double gflops_per_w() const { return gflops / power.value; }

  void fields(auto& field) {
    const auto& nodes = coverage.nodes;
    field("core_power_w", power);
    field("gflops", gflops);
    field("gflops_per_w", gflops_per_w());
    field("provisional", !nodes);
    field("measured_power_w", core.power);
    field("nodes_measured", nodes ? std::optional{nodes->measured} : std::nullopt);
    field("nodes_total", nodes ? std::optional{nodes->total} : std::nullopt);
    field("interconnect_power_w", coverage.interconnect);
    field("core_start", describe(Timestamp{core.span.start, clock}));
    field("core_end", describe(Timestamp{core.span.end, clock}));
    field("core_time_s", core.span.length());
    field("core_readings", core.readings);
    field("reading_interval_s", core.usual_interval);
    field("job_power_w", job_power);
    field("columns", columns);
    field("cumulative_energy", is_energy);
    field("methodology", methodology);
    field("levels", levels);
    field("notes", notes);
    field("warnings", warnings);
    field("trace", trace);
  }
};

/// Throws InputError where the trace cannot give the figure, or its clock or unit is in doubt.
[[nodiscard]] Green500 assess(const Submission& submission, const PowerTrace& trace);

/// Applies the rules of levels 1 to 3.
[[nodiscard]] std::vector<Level> judge(const Green500& green);

}  // namespace perwatt
