#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "backends/mpi/group.hpp"
#include "backends/mpi/mpi_module.hpp"
#include "core/host.hpp"
#include "results/measurement.hpp"
#include "sensors/gpu_relay.hpp"
#include "sensors/sensor.hpp"

namespace perwatt {

/// For the first rank, a hint to give before MPI starts, since a failed start ends the process.
[[nodiscard]] std::optional<std::string> why_mpi_may_not_start();

/// The ranks that run a workload together. MPI starts only if a launcher started several; else
/// this is one process. Every rank makes the same calls.
class Cluster {
 public:
  /// Ranks that were given the same CPUs divide them.
  explicit Cluster(const Host& host);

  /// The host with the devices of the node's ranks. Once sensors are open, it has the job's share.
  [[nodiscard]] const Host& host() const { return host_; }
  /// Null for one process.
  [[nodiscard]] Communicator* communicator() const { return communicator_; }
  [[nodiscard]] const Group& world() const { return world_; }
  [[nodiscard]] bool is_first() const { return world_.rank() == 0; }
  [[nodiscard]] int rank_on_node() const { return rank_on_node_; }
  [[nodiscard]] int ranks_on_node() const { return static_cast<int>(node_ranks_.size()); }
  [[nodiscard]] int nodes() const { return nodes_; }

  /// The first rank of each node meters the devices of all that are there.
  void open_sensors(const SensorOptions& options);
  /// Measures from when all ranks start `work` until all are done. Only the first rank gets the
  /// energy of every node.
  [[nodiscard]] Measurement measure(const std::function<void()>& work) const;

  void finish() const;
  /// Ends every rank. Where several fail together, only one gets to call `explain`.
  [[noreturn]] void abort(const std::function<void()>& explain, int exit_status) const;

 private:
  void find_node_ranks();
  [[nodiscard]] Measurement merged(const Measurement& own, Seconds started) const;

  Host host_;
  MpiModule* mpi_ = nullptr;
  Communicator* communicator_ = nullptr;
  Group world_;
  std::vector<int> node_ranks_{0};
  int rank_on_node_ = 0;
  int nodes_ = 1;
  std::shared_ptr<GpuRelay> relay_;
  std::optional<SensorSet> sensors_;
};

}  // namespace perwatt
