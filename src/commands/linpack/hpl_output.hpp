#pragma once

#include <optional>

#include "commands/hpl/hpl_dat.hpp"
#include "commands/hpl/hpl_log.hpp"
#include "core/output_file.hpp"
#include "results/json.hpp"

namespace perwatt::cli {

/// A log as HPL writes it, to where its HPL.dat says. Each run is there as soon as it ends.
class HplOutput {
 public:
  /// Throws InputError if the file cannot be written. The log starts with the `notice`.
  HplOutput(const HplDat& dat, const std::string& notice);

  /// Logs a run, and the energy in its `entry` of "results".
  void add(const HplRun& run, const Json& entry);
  void close();

 private:
  void write(const std::string& text);

  HplDat dat_;
  std::optional<OutputFile> file_;
  std::string log_;
  int runs_ = 0;
  int passed_ = 0;
};

}  // namespace perwatt::cli
