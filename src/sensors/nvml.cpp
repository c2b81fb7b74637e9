#include <fmt/format.h>

#include <cstdint>

#include "core/registry.hpp"
#include "sensors/nvml_library.hpp"
#include "sensors/sensor.hpp"

namespace perwatt {
namespace {

/// NVML's nvmlFieldValue_t, for a field that holds an unsigned int.
struct FieldValue {
  unsigned field = 0;
  unsigned scope = 0;
  std::int64_t timestamp_us = 0;
  std::int64_t latency_us = 0;
  int type = 0;
  int status = 0;
  alignas(8) unsigned value = 0;
};
static_assert(sizeof(FieldValue) == 40);

constexpr unsigned instant_power_field = 186;
constexpr int unsigned_type = 1;

class NvmlGpu final : public Sensor {
 public:
  NvmlGpu(std::shared_ptr<nvml::Library> library, nvml::Device device)
      : library_(std::move(library)), device_(device) {}

  Reading read() override { return {.counter = counter(), .power = power()}; }

 private:
  [[nodiscard]] std::optional<Joules> counter() const {
    unsigned long long millijoules = 0;
    if (library_->call("nvmlDeviceGetTotalEnergyConsumption", device_, &millijoules) !=
        nvml::success) {
      return std::nullopt;
    }
    return Joules{static_cast<double>(millijoules) / 1000};
  }

  /// The ordinary call averages over a second on most recent GPUs, so it is the second choice.
  [[nodiscard]] std::optional<Watts> power() const {
    FieldValue instant{.field = instant_power_field};
    if (library_->call("nvmlDeviceGetFieldValues", device_, 1, &instant) == nvml::success &&
        instant.status == nvml::success && instant.type == unsigned_type) {
      return Watts{instant.value / 1000.0};
    }
    unsigned milliwatts = 0;
    if (library_->call("nvmlDeviceGetPowerUsage", device_, &milliwatts) != nvml::success) {
      return std::nullopt;
    }
    return Watts{milliwatts / 1000.0};
  }

  std::shared_ptr<nvml::Library> library_;
  nvml::Device device_;
};

void probe_nvml(const Host& host, SensorSet& found) {
  const auto opened = nvml::Library::open(host);
  if (const auto* absent = std::get_if<Unavailable>(&opened)) {
    return found.absences.push_back({"nvml", *absent});
  }
  const auto& library = std::get<std::shared_ptr<nvml::Library>>(opened);
  const auto gpus = library->gpus();
  if (gpus.empty()) {
    found.absences.push_back({"nvml",
                              {"NVML shows no GPU that this job may use.",
                               "Ask the batch system for one, as with srun --gpus=1."}});
  }
  for (const nvml::Gpu& gpu : gpus) {
    auto sensor = std::make_unique<NvmlGpu>(library, gpu.device);
    const std::string name = fmt::format("gpu-{}", gpu.index);
    sensor->info = {.name = name,
                    .source = "nvml",
                    .part = Part::gpu,
                    .component = name,
                    .device_id = gpu.uuid.empty() ? name : gpu.uuid,
                    .update_period = {0.1},
                    .shared = gpu.is_shared,
                    .excluded_because = gpu.is_visible ? "" : "not in CUDA_VISIBLE_DEVICES"};
    if (const Reading reading = sensor->read(); reading.counter || reading.power) {
      found.sensors.push_back(std::move(sensor));
    } else {
      found.absences.push_back({name,
                                {fmt::format("The {} reports neither energy nor power.", gpu.model),
                                 "There is no remedy if nvidia-smi shows no power for it either."},
                                gpu.is_visible});
    }
  }
}

const Registration<SensorSource> registration{{.name = "nvml", .probe = probe_nvml}};

}  // namespace
}  // namespace perwatt
