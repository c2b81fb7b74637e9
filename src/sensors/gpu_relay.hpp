#pragma once

#include <atomic>
#include <thread>

#include "sensors/sensor.hpp"

// NVML shows a process only the GPUs of its own device cgroup, and Slurm can give each rank one of
// its own. So every rank offers the readings of its GPUs, and the one that samples asks for those
// that it cannot open.
//
// A request is a list. ["list"] returns {"gpus": [...], "missing": [[reason, remedy], ...]}.
// ["sensor", N] returns [joules, watts], ["gauge", N] returns [value], and ["throttle", N] a list
// of reasons. A value that could not be read is null.
namespace perwatt {

/// The server in one rank. It loads NVML only when asked, and has no thread if there is no GPU.
class GpuRelay {
 public:
  explicit GpuRelay(const Host& host);

  /// This process's resources, which include the name of the relay's socket.
  [[nodiscard]] const RankResources& resources() const { return resources_; }

  /// Returns once nobody is reading. A GPU's energy counts until the node's last rank has ended.
  void await_last_reader() const;

 private:
  void serve(const std::stop_token& stop);

  Host host_;
  RankResources resources_;
  File listener_;
  std::atomic<std::size_t> readers_ = 0;
  std::jthread server_;  // It is declared last, so that it stops first.
};

/// Adds the NVIDIA GPUs of the job's other ranks that this process cannot open, or an absence for
/// each rank that does not answer.
void add_relayed_gpus(const ProbeContext& context);

}  // namespace perwatt
