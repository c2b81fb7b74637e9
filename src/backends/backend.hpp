#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "backends/device_memory.hpp"
#include "core/host.hpp"
#include "core/probe.hpp"

namespace perwatt {

/// A platform on which workloads run.
struct Backend {
  std::string_view name;
  /// The endings of its modules' names, tried in turn; none for the CPU.
  std::vector<std::string_view> builds;
  std::string_view remedy;
  /// Its host code is compiled for x86-64-v3, having no dispatch of its own.
  bool needs_avx2 = false;
};

/// The CPU first.
[[nodiscard]] const std::vector<Backend>& backends();

/// A back end that is ready for one workload.
struct OpenBackend {
  std::string name;
  Device device;
  /// Null for the CPU.
  DeviceModule* module = nullptr;
};

/// For a workload whose module is a PerDeviceModule.
template <class Kernels>
[[nodiscard]] std::unique_ptr<Kernels> kernels_on(const OpenBackend& backend) {
  return static_cast<PerDeviceModule<Kernels>*>(backend.module)->on(backend.device);
}

[[nodiscard]] Probe<OpenBackend> probe_backend(const Backend& backend, std::string_view workload,
                                               const Host& host, const DeviceRequest& request = {});

/// Throws, naming the remedy, unless that back end works here. Without a `name` it is the GPU's
/// own back end if there is one, and else the CPU.
[[nodiscard]] OpenBackend open_backend(std::string_view name, std::string_view workload,
                                       const Host& host, const DeviceRequest& request = {});

}  // namespace perwatt
