#pragma once

#include <fmt/format.h>

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "controls/knob.hpp"
#include "sensors/nvml_library.hpp"

// What the knobs of NVIDIA's GPUs share.
namespace perwatt::nvml {

/// One GPU, with a library that stays started, and so keeps the driver from unloading.
struct Handle {
  const Host* host;
  std::shared_ptr<Library> library;
  Gpu gpu;

  template <class... Arguments>
  void change(const char* function, Arguments... arguments) const {
    host->permit_write(gpu.name);
    const int status = library->call(function, gpu.device, arguments...);
    if (status == success) return;
    throw Error(fmt::format("{} on {} failed: {}.{}", function, gpu.name,
                            library->error_text(status),
                            status == no_permission ? " It needs root." : ""));
  }

  template <class... Arguments>
  [[nodiscard]] std::optional<unsigned> get(const char* function, Arguments... arguments) const {
    return library->get<unsigned>(function, gpu.device, arguments...);
  }

  /// Without persistence mode the driver unloads, and forgets all settings, when nothing uses it.
  [[nodiscard]] bool keeps_settings() const { return get("nvmlDeviceGetPersistenceMode") != 0U; }

  [[nodiscard]] Unavailable why_not_offered() const;
  /// Returns nothing if this process may change the GPU.
  [[nodiscard]] std::optional<Unavailable> why_blocked() const;
};

/// Throws Error if that GPU is gone.
[[nodiscard]] Handle handle_of(const Host& host, const SavedState& saved);

/// Calls `make_control` for each of the job's GPUs.
[[nodiscard]] Probe<std::vector<DeviceControl>> find_controls(
    const Host& host, const std::function<Probe<DeviceControl>(const Handle&)>& make_control);

}  // namespace perwatt::nvml
