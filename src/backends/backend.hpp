#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "backends/device_memory.hpp"
#include "backends/module.hpp"
#include "core/host.hpp"
#include "core/probe.hpp"

namespace perwatt {

/// Loads perwatt-NAME.so from the run path of the program or library that holds this code. With a
/// `host`, it is a vendor's library to that host, which a simulation can stand in for.
/// Throws Error, with a whole sentence.
[[nodiscard]] Module& load_module(const std::string& name, const Host* host = nullptr);

struct Backend {
  std::string_view name;
  /// The endings of its modules' names, which are tried in turn. The CPU has none.
  std::vector<std::string_view> builds;
  std::string_view remedy;
  /// Its host code is compiled for x86-64-v3, having no dispatch of its own.
  bool needs_avx2 = false;
};

[[nodiscard]] const std::vector<Backend>& backends();

struct OpenBackend {
  std::string name;
  Device device;
  DeviceModule* module = nullptr;
};

/// Makes the kernels of a workload whose module is a PerDeviceModule.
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
