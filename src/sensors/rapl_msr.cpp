#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/registry.hpp"
#include "sensors/msr_device.hpp"
#include "sensors/sensor.hpp"

namespace perwatt {
namespace {

struct Registers {
  std::uint32_t units;
  std::uint32_t package;
  std::optional<std::uint32_t> dram;
  bool is_per_die;
};

constexpr Registers intel{.units = 0x606, .package = 0x611, .dram = 0x619, .is_per_die = true};
constexpr Registers amd{.units = 0xC0010299, .package = 0xC001029B, .is_per_die = false};

// The register cannot be probed for these exceptions, which is why this route comes after those
// that the kernel scales. Both lists are closed: later processors follow the unit register.
constexpr long fixed_dram_unit_models[] = {0x3F, 0x4F, 0x56, 0x55, 0x6A, 0x6C, 0x57, 0x85};
constexpr long microjoule_models[] = {0x37, 0x4A, 0x4C, 0x5A};

template <class Models>
bool is_among(const std::optional<CpuModel>& cpu, const Models& models) {
  return cpu && !cpu->is_amd && cpu->family == 6 && std::ranges::count(models, cpu->model) > 0;
}

void add_counter(const ProbeContext& context, SensorInfo info, const MsrDevice& device,
                 std::uint32_t address, Joules unit) {
  if (!device.read(address)) return;
  info.range = unit * 0x1p32;
  const auto read = [device, address, unit] {
    const auto value = device.read(address);
    return value ? Reading{.counter = unit * static_cast<std::uint32_t>(*value)} : Reading{};
  };
  context.found.sensors.push_back({std::move(info), read});
}

/// Adds a die's sensors. Returns false if the device has no energy registers.
bool add_die(const ProbeContext& context, const MsrDevice& device, CpuPlace place,
             bool is_first_die) {
  const auto cpu = cpu_model(context.host);
  const Registers& registers = (cpu ? cpu->is_amd : !device.read(intel.units)) ? amd : intel;
  const auto units = device.read(registers.units);
  if (units.value_or(0) == 0 || !device.read(registers.package)) return false;
  if (!is_first_die && !registers.is_per_die) return true;
  const int exponent = static_cast<int>(*units >> 8 & 0x1F);
  const Joules unit{is_among(cpu, microjoule_models) ? std::ldexp(1e-6, exponent)
                                                     : std::ldexp(1.0, -exponent)};
  const auto name = fmt::format("msr/package-{}{}", place.package,
                                is_first_die ? "" : fmt::format("-die-{}", place.die));
  add_counter(context, context.on_package(name, Part::package, place.package), device,
              registers.package, unit);
  if (registers.dram && cpu && device.read(*registers.dram).value_or(0) != 0) {
    add_counter(context, context.on_package(name + "/dram", Part::dram, place.package), device,
                *registers.dram, is_among(cpu, fixed_dram_unit_models) ? Joules{0x1p-16} : unit);
  }
  return true;
}

Unavailable why_unusable(int error) {
  if (error == ENOENT)
    return {"There is no /dev/cpu/N/msr.", "On a bare-metal x86 node: sudo modprobe msr"};
  if (error == 0) {
    return {"The energy registers cannot be read.",
            "With msr-safe, add 0x606, 0x611 and 0x619 (AMD: 0xC0010299 and 0xC001029B) to "
            "/dev/cpu/msr_allowlist."};
  }
  return {"Permission denied: only root may read /dev/cpu/N/msr.",
          "Use another route, or ask for the msr-safe module."};
}

void probe_msr(const ProbeContext& context) {
  const CpuSet cpus = context.host.online_cpus();
  if (const int error = MsrDevice{context.host, *cpus.begin()}.error(); error != 0) {
    return context.found.absences.push_back({"msr", why_unusable(error)});
  }
  std::set<CpuPlace> dies;
  std::set<long> packages;
  for (const int cpu : cpus) {
    const CpuPlace place = place_of_cpu(context.host, cpu);
    if (!dies.insert(place).second) continue;
    const MsrDevice device{context.host, cpu};
    if (add_die(context, device, place, packages.insert(place.package).second)) continue;
    if (dies.size() == 1) return context.found.absences.push_back({"msr", why_unusable(0)});
    const auto name = fmt::format("msr/package-{}", place.package);
    context.found.absences.push_back(Absence::of(
        context.on_package(name, Part::package, place.package), why_unusable(device.error())));
  }
}

const Registration<SensorSource> rapl_msr_source{
    {.name = "msr", .rank = 12, .is_cpu_fallback = true, .probe = probe_msr}};

}  // namespace
}  // namespace perwatt
