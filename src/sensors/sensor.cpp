#include "sensors/sensor.hpp"

#include <fmt/format.h>

#include "core/parse.hpp"

namespace perwatt {
namespace {

std::optional<double> read_amount(const Path& file) {
  const auto amount = read_integer(file);
  if (!amount || *amount < 0) return std::nullopt;
  return static_cast<double>(*amount);
}

}  // namespace

Absence Absence::of(const SensorInfo& sensor, Unavailable why) {
  const bool is_minor = sensor.part == Part::cores || sensor.part == Part::integrated_gpu ||
                        sensor.part == Part::platform || sensor.part == Part::unknown;
  const bool is_wanted = sensor.excluded_because.empty() && !is_minor;
  return {.name = sensor.name,
          .why = std::move(why),
          .part = is_wanted ? std::optional{sensor.part} : std::nullopt,
          .device_id = sensor.device_id,
          .package = sensor.package};
}

SensorInfo ProbeContext::on_package(std::string name, Part part, long package) const {
  return {.name = std::move(name),
          .part = part,
          .device_id = fmt::format("package-{}", package),
          .package = package,
          .update_period = {0.001},
          .shared = !others.on_package(package).empty(),
          .excluded_because = others.job_uses(package) ? "" : "the job has no CPU there"};
}

SensorInfo ProbeContext::on_node(std::string name, Part part, Seconds update_period) const {
  return {.name = std::move(name),
          .part = part,
          .update_period = update_period,
          .shared = others.are_on_node()};
}

void ProbeContext::add_absence(std::string name, std::string reason, std::string remedy) const {
  found.absences.push_back({std::move(name), {std::move(reason), std::move(remedy)}});
}

std::function<Reading()> counter_file(Path file, Joules unit) {
  return [file = std::move(file), unit] {
    const auto amount = read_amount(file);
    return amount ? Reading{.counter = unit * *amount} : Reading{};
  };
}

std::function<Reading()> power_file(Path file, Watts unit) {
  return [file = std::move(file), unit] {
    const auto amount = read_amount(file);
    return amount ? Reading{.power = unit * *amount} : Reading{};
  };
}

void add_gauge_file(SensorSet& set, std::string name, const Path& file, double unit,
                    std::string knob) {
  if (!read_amount(file)) return;
  const auto read = [file, unit] {
    const auto amount = read_amount(file);
    return amount ? std::optional{*amount * unit} : std::nullopt;
  };
  set.gauges.push_back({std::move(name), read, std::move(knob)});
}

}  // namespace perwatt
