#include <fmt/format.h>

#include <numeric>
#include <set>

#include "memsim/study.hpp"
#include "perwatt/errors.hpp"

namespace perwatt::memsim {
namespace {

std::set<int> widths_for(const Device& device, const Sweep& sweep) {
  const int holding_a_value = 8 * sweep.settings.value_bytes / (2 * device.timings.burst);
  const int narrowest = std::max({device.chip_bits, 8, sweep.widths.empty() ? holding_a_value : 0});
  if (sweep.widths.empty())
    return {narrowest, 2 * narrowest < device.bus_bits ? 2 * narrowest : narrowest};
  std::set<int> widths{sweep.widths.begin(), sweep.widths.end()};
  widths.erase(widths.begin(), widths.lower_bound(narrowest));
  if (widths.empty()) {
    throw InputError(fmt::format("A channel of {} has at least {} pins. Add that to --width.",
                                 device.name, narrowest));
  }
  return widths;
}

Module module_with(Device device, int channels, int width, const GatherSettings& settings) {
  device.bus_bits = width;
  return {.device = std::move(device),
          .channels = channels,
          .value_bytes = settings.value_bytes,
          .window = settings.window};
}

}  // namespace

std::vector<Module> modules_of(const Sweep& sweep) {
  const GatherSettings& settings = sweep.settings;
  std::vector<Module> modules;
  for (const Device& device : sweep.devices) {
    std::set<int> pin_counts;
    for (const int width : widths_for(device, sweep)) {
      for (const int channels : std::set<int>{sweep.channels.begin(), sweep.channels.end()}) {
        Module& module = modules.emplace_back(module_with(device, channels, width, settings));
        module.interleave =
            static_cast<int>(divide_up(sweep.interleave_bytes, module.device.burst_bytes()));
        module.cache_bytes = settings.module_cache_bytes;
        module.link = settings.link;
        pin_counts.insert(channels * width);
      }
    }
    for (const int pins : pin_counts) {
      const int width = std::gcd(pins, device.bus_bits);
      modules.push_back(module_with(device, pins / width, width, settings));
      modules.back().cache_bytes = settings.processor_cache_bytes;
    }
  }
  for (const Module& module : modules) check_capacity(module, 0, 0);
  return modules;
}

}  // namespace perwatt::memsim
