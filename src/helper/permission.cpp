#include "helper/permission.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "helper/other_users.hpp"
#include "sensors/amd_gpus.hpp"

namespace perwatt::helper {
namespace {

Unavailable ask_the_site(std::string reason) {
  return {std::move(reason),
          fmt::format("An administrator can change that in {}.", site_file_path)};
}

Unavailable not_alone(std::string reason) {
  return {std::move(reason),
          "The helper sets only what is yours alone. Ask the batch system for "
          "those devices, or for the node with --exclusive."};
}

/// Which GPU a device file stands for is known only to its driver. So one that is another user's
/// stops them all, which never happens where a cgroup gives each job its own.
std::optional<Unavailable> why_not_callers_gpus(const Caller& caller, const OtherUsers& others) {
  // AMD's knobs leave out a GPU that the job has no file for, but NVML shows root all of them.
  for (const std::string& file : caller.denied_gpu_files) {
    if (file.starts_with("/dev/nvidia"))
      return not_alone(fmt::format("You may not open {}.", file));
  }
  if (const auto file = others.open_among(caller.gpu_files))
    return not_alone(fmt::format("Another user has {} open.", *file));
  return std::nullopt;
}

/// A top step that stands for the whole boost range is within a maximum only if that range is known
/// to be.
double without_excess_boost(const DeviceControl& device, double maximum) {
  if (!device.boost_step) return maximum;
  const bool fits = *device.boost_step < device.range.highest && device.range.highest <= maximum;
  return fits ? maximum : std::min(maximum, *device.boost_step - 1);
}

}  // namespace

Permission::Permission(const Host& host, const Caller& caller)
    : host_(host), caller_(caller), site_(read_site_file(host)) {}

// A control that would affect any CPU beyond these is refused.
CpuSet Permission::wanted_cpus() const {
  CpuSet cpus = host_.job_cpus();
  cpus.merge(host_.work_cpus());
  return intersection(cpus, host_.online_cpus());
}

std::optional<Unavailable> Permission::why_not_callers(const std::string& knob) const {
  const OtherUsers others{caller_.uid, site_.service_users};
  if (host_.job().has_whole_node && others.are_on_node())
    return not_alone("The node is not yours alone: another user has processes on it.");
  if (find_knob(knob)->device == KnobDevice::gpu) {
    auto why = why_not_callers_gpus(caller_, others);
    // An MI300A's cap limits its CPUs too, so those must be checked as well.
    if (why || !has_effect(knob, Effect::power_cap) || !amdgpu::has_mi300a(host_)) return why;
  }
  // On an otherwise empty node, the caller also gets the CPUs outside its cpuset.
  if (!others.are_on_node()) return std::nullopt;
  const CpuSet own = difference(caller_.cpus, others.cpus(caller_.are_cpus_reserved));
  const CpuSet foreign = difference(wanted_cpus(), own);
  if (foreign.empty()) return std::nullopt;
  return not_alone(fmt::format("Another user may run on CPUs {}.", format_cpu_set(foreign)));
}

std::optional<Unavailable> Permission::why_forbidden(const Knob& knob) const {
  const std::string name{knob.name};
  if (site_.helper_knobs && !site_.helper_knobs->contains(name))
    return ask_the_site(fmt::format("This site does not let the helper set {}.", name));
  const auto bounds = site_.bounds.find(name);
  if (knob.takes_only_explicit_values && (bounds == site_.bounds.end() || !bounds->second.lowest))
    return ask_the_site(
        fmt::format("The helper sets {} only above a minimum of the site's.", name));
  return std::nullopt;
}

// Unless the site says how far, nobody goes above the limit that it has set on the device.
Span Permission::allowed_values(const std::string& knob, const DeviceControl& device) const {
  const auto entry_in = [&](const std::map<std::string, Bounds>& section) {
    return section.contains(knob) ? section.at(knob) : Bounds{};
  };
  const Bounds bounds = entry_in(site_.bounds);
  const auto found = device.read_back();
  const double sites_limit =
      found ? found->highest : entry_in(site_.declared).highest.value_or(device.range.highest);
  return {bounds.lowest.value_or(device.range.lowest),
          bounds.highest ? without_excess_boost(device, *bounds.highest) : sites_limit};
}

Probe<Control> Permission::open(const std::string& knob) const {
  const Knob* known = find_knob(knob);
  if (known == nullptr) throw Error(fmt::format("'{}' is not a knob.", printable(knob)));
  if (auto why = why_forbidden(*known)) return *why;
  if (auto why = why_not_callers(knob)) return *why;
  auto opened = Control::open(knob, host_);
  auto* control = std::get_if<Control>(&opened);
  if (control != nullptr && !control->restrict_to([&](const DeviceControl& device) {
        return allowed_values(knob, device);
      })) {
    return ask_the_site(fmt::format("The site's bounds leave {} no value on some device.", knob));
  }
  return opened;
}

}  // namespace perwatt::helper
