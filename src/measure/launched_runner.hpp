#pragma once

#include <mutex>

#include "measure/repeatable_input.hpp"
#include "measure/runner.hpp"
#include "measure/signals.hpp"
#include "results/part_folder.hpp"

namespace perwatt {

/// Runs the command through a launcher, with a perwatt around each rank to meter and set that
/// rank's node. This process touches no hardware, so it may be on a login node.
class LaunchedRunner final : public Runner {
 public:
  /// The nodes leave their parts in folders whose names start with `parts_stem`, which they must
  /// all be able to reach. `signals` must outlive it.
  LaunchedRunner(RunRequest request, bool has_whole_nodes, const Path& parts_stem,
                 Signals& signals);

  /// Asks the nodes, by launching once without the command.
  [[nodiscard]] Capabilities capabilities() override;
  [[nodiscard]] Run run(const Plan& plan, std::optional<Seconds> timeout) override;
  [[nodiscard]] std::optional<Run> run_so_far() override;

 private:
  [[nodiscard]] std::vector<std::string> wrapper(const Setting& setting, const Path& parts) const;
  [[nodiscard]] Path next_folder();

  RunRequest request_;
  bool has_whole_nodes_;
  Path parts_stem_;
  Signals& signals_;
  std::optional<RepeatableInput> input_;
  int launches_ = 0;
  std::mutex parts_mutex_;
  std::optional<PartFolder> parts_;
};

/// One node's answer to LaunchedRunner::capabilities.
void write_capabilities(const Capabilities& capabilities, const PartFolder& folder,
                        const std::string& node);

}  // namespace perwatt
