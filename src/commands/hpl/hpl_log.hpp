#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "core/file.hpp"
#include "core/timestamp.hpp"

namespace perwatt {

struct HplRun {
  long n = 0;
  long nb = 0;
  int p = 1;
  int q = 1;
  bool is_column_major = false;
  double seconds = 0;
  double gflops = 0;
  std::chrono::system_clock::time_point start;
  std::chrono::system_clock::time_point end;
  double residual = 0;
  bool passed = false;
  bool is_mixed = false;
};

/// One run as netlib's HPL prints it, from the rule above T/V to the residual, and then its times
/// in UTC. A failed run's rate is 0. A mixed-precision run's variant starts with MxP, so that no
/// script takes it for one of HPL's, which start with W.
[[nodiscard]] std::string hpl_run_text(const HplRun& run);

/// What follows the last run.
[[nodiscard]] std::string hpl_summary_text(int passed, int failed, int skipped);

struct LoggedRun {
  /// The number of its result line in the log.
  long line = 0;
  long n = 0;
  long nb = 0;
  long p = 0;
  long q = 0;
  Seconds time;
  double gflops = 0;
  /// HPL prints them since version 2.1.
  std::optional<Timestamp> start;
  std::optional<Timestamp> end;
  enum class Check { absent, passed, failed } check = Check::absent;
  bool is_mixed = false;
};

/// The runs in perwatt's, netlib's or a vendor's output, among whatever else the job printed.
/// Throws InputError if there is none, or with the line that cannot be read.
[[nodiscard]] std::vector<LoggedRun> read_hpl_log(const Path& file);

}  // namespace perwatt
