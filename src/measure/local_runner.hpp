#pragma once

#include <exception>
#include <mutex>

#include "controls/control_session.hpp"
#include "measure/meter.hpp"
#include "measure/node_group.hpp"
#include "measure/repeatable_input.hpp"
#include "measure/runner.hpp"

namespace perwatt {

/// Runs the command on this node.
class LocalRunner final : public Runner {
 public:
  /// Checks all that can be checked beforehand, and changes no setting yet. With a `leader`, a run
  /// lasts until the last rank of the node has ended. What is passed by reference must outlive it.
  LocalRunner(const Host& host, RunRequest request, Signals& signals, Leader* leader = nullptr);

  [[nodiscard]] std::vector<std::string> notices() const override { return session_.notices(); }
  [[nodiscard]] Prospect prospect() override;
  [[nodiscard]] Run run(const Setting& setting) override;
  [[nodiscard]] std::optional<Run> run_so_far() override;
  void close() override;

  /// How this process's own command ended; a run's ending may be another rank's.
  [[nodiscard]] const std::optional<Ending>& own_ending() const { return own_ending_; }

 private:
  [[nodiscard]] Run run_metered(const Setting& setting);
  void check_achieved_clocks(const Setting& setting, Measurement& measurement) const;
  void label(Measurement& measurement) const;

  const Host& host_;
  RunRequest request_;
  Signals& signals_;
  Leader* leader_;
  Spread spread_;
  std::vector<std::string> warnings_;
  std::optional<RepeatableInput> input_;
  Controls controls_;
  ControlSession session_;
  SensorSet sensors_;
  std::mutex meter_mutex_;
  std::optional<Meter> meter_;
  std::optional<Ending> own_ending_;
  std::exception_ptr failed_cleanup_;
};

}  // namespace perwatt
