#include "controls/limit_files.hpp"
#include "core/packages.hpp"
#include "core/parse.hpp"
#include "core/registry.hpp"
#include "core/text.hpp"

namespace perwatt {
namespace {

constexpr const char* uncore_folder = "/sys/devices/system/cpu/intel_uncore_frequency";
constexpr double step_mhz = 100;

LimitFiles limits_of(const Host& host, const Path& domain, const std::string& prefix = "") {
  return {host, domain / (prefix + "min_freq_khz"), domain / (prefix + "max_freq_khz")};
}

Probe<std::vector<DeviceControl>> find_domains(const Host& host) {
  // Where there are clusters, a write to a package's files would overwrite and bound them all,
  // and could not be undone from what those files show.
  auto domains = list_folder(host.path(uncore_folder), "uncore");
  if (domains.empty()) domains = list_folder(host.path(uncore_folder), "package_");
  const OtherJobs others{host};
  std::vector<DeviceControl> controls;
  for (const Path& domain : domains) {
    const std::string name = domain.filename();
    const auto package = name.starts_with("package_") ? parse_integer(split(name, '_').at(1))
                                                      : read_integer(domain / "package_id");
    const auto range = limits_of(host, domain, "initial_").read();
    if (!package || !range || !others.job_uses(*package)) continue;
    if (auto why =
            why_unwritable(domain / "max_freq_khz", std::string{uncore_folder} + "/*/m??_freq_khz"))
      return *why;
    const LimitFiles limits = limits_of(host, domain);
    DeviceControl& control = controls.emplace_back(DeviceControl{
        .label = name,
        .driver = "intel_uncore_frequency",
        .range = *range,
        .foreign_cpus = others.on_package(*package),
        .save = [limits, name] { return std::vector{limits.save("uncore-clock", name)}; },
        .set = [limits](double value) { limits.pin(value); },
        .read_back = [limits] { return limits.read(); }});
    for (int step = 0; step < 100 && range->highest - step * step_mhz >= range->lowest; ++step) {
      control.steps.push_back(range->highest - step * step_mhz);
    }
  }
  return controls;
}

Unavailable why_no_uncore(const Host& /*host*/) {
  return {"There is no uncore frequency driver.",
          "Only Intel's server processors have one: sudo modprobe intel-uncore-frequency"};
}

void restore_domain(const Host& host, const SavedState& saved) {
  limits_of(host, host.path(uncore_folder) / device_name(saved)).restore(saved);
}

const Registration<Knob> uncore_clock_knob{{.name = "uncore-clock",
                                            .unit = &megahertz,
                                            .device = KnobDevice::cpu,
                                            .effect = Effect::uncore_clock,
                                            .why_absent = why_no_uncore,
                                            .gauge_suffix = "_uncore_clock_mhz"}};
const Registration<KnobDriver> uncore_clock_driver{{"uncore-clock", find_domains}};
const Registration<Restorer> uncore_clock_restorer{{"uncore-clock", restore_domain}};

}  // namespace
}  // namespace perwatt
