#include <cstdlib>

#include "core/parse.hpp"
#include "core/registry.hpp"
#include "sensors/sensor.hpp"

namespace perwatt {
namespace {

struct Supplies {
  std::vector<Path> batteries;
  std::vector<Path> chargers;
};

/// Drivers differ in whether they give power or current, and in its sign.
std::optional<Watts> drain_of(const Path& battery) {
  if (const auto microwatts = read_integer(battery / "power_now")) {
    return Watts{std::abs(static_cast<double>(*microwatts)) * 1e-6};
  }
  const auto microamps = read_integer(battery / "current_now");
  const auto microvolts = read_integer(battery / "voltage_now");
  if (!microamps || !microvolts) return std::nullopt;
  return Watts{std::abs(static_cast<double>(*microamps) * static_cast<double>(*microvolts)) *
               1e-12};
}

/// With a charger plugged in, even a battery that discharges supplies only part of the power.
Reading read_batteries(const Supplies& supplies) {
  for (const Path& charger : supplies.chargers) {
    if (read_integer(charger / "online") > 0) return {};
  }
  Reading total;
  for (const Path& battery : supplies.batteries) {
    if (read_text(battery / "status") != "Discharging") continue;
    const auto power = drain_of(battery);
    if (!power) return {};
    total.power = total.power.value_or(Watts{}) + *power;
  }
  return total;
}

void probe_battery(const ProbeContext& context) {
  Supplies supplies;
  for (const Path& supply : list_folder(context.host.path("/sys/class/power_supply"), "")) {
    if (read_text(supply / "scope") == "Device") continue;  // A mouse, say.
    auto& list = read_text(supply / "type") == "Battery" ? supplies.batteries : supplies.chargers;
    list.push_back(supply);
  }
  if (read_batteries(supplies).power) {
    return context.found.sensors.push_back({context.on_node("battery", Part::node, {1}),
                                            [supplies] { return read_batteries(supplies); }});
  }
  context.found.absences.push_back(
      {"battery", supplies.batteries.empty()
                      ? Unavailable{"There is no battery.", "Only laptops have this meter."}
                      : Unavailable{"The battery is not supplying the machine.",
                                    "Unplug the charger to use it as a meter."}});
}

const Registration<SensorSource> battery_source{
    {.name = "battery", .rank = 50, .probe = probe_battery}};

}  // namespace
}  // namespace perwatt
