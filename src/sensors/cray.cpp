#include <algorithm>

#include "core/parse.hpp"
#include "core/registry.hpp"
#include "core/text.hpp"
#include "sensors/amd_gpus.hpp"
#include "sensors/sensor.hpp"

namespace perwatt {
namespace {

constexpr int snapshot_attempts = 3;

/// A counter reads "1234 J 5678 us", or has no time. The controller rewrites all files together and
/// then increments `freshness`. A new `startup` means that the counters began again.
Reading read_counter(const Path& file) {
  const Path folder = file.parent_path();
  for (int attempt = 0; attempt < snapshot_attempts; ++attempt) {
    const auto freshness = read_text(folder / "freshness");
    const auto words = split(read_text(file).value_or(""), ' ');
    const auto joules =
        words.size() >= 2 && words[1] == "J" ? parse_number(words[0]) : std::nullopt;
    const auto epoch =
        static_cast<std::int64_t>(digest(read_text(folder / "startup").value_or("")) >> 8);
    if (joules && read_text(folder / "freshness") == freshness)
      return {.counter = Joules{*joules}, .epoch = epoch};
  }
  return {};
}

/// On a node of APUs each accelerator is a whole package, which holds the CPUs and the memory.
Part part_named(const std::string& stem, bool has_apus) {
  if (stem == "node") return Part::node;
  if (stem.starts_with("accel")) return has_apus ? Part::package : Part::gpu;
  if (stem.starts_with("cpu")) return has_apus ? Part::cores : Part::package;
  if (stem.starts_with("memory")) return has_apus ? Part::cores : Part::dram;
  return Part::unknown;
}

SensorInfo describe_counter(const std::string& stem, Part part, const ProbeContext& context) {
  const auto number = parse_integer(stem.substr(stem.find_last_not_of("0123456789") + 1));
  return part == Part::package && number ? context.on_package("cray/" + stem, part, *number)
                                         : context.on_node("cray/" + stem, part, {});
}

void probe_cray(const ProbeContext& context) {
  const Path folder = context.host.path("/sys/cray/pm_counters");
  if (!read_text(folder / "energy")) {
    return context.add_absence("cray", "There is no /sys/cray/pm_counters.",
                               "Only the compute nodes of HPE Cray systems have it.");
  }
  const auto rate = std::max(read_integer(folder / "raw_scan_hz").value_or(10), std::int64_t{1});
  const bool has_apus = amdgpu::has_mi300a(context.host);
  for (const Path& file : list_folder(folder, "")) {
    const std::string name = file.filename();
    if (!name.ends_with("energy") || !read_counter(file).counter) continue;
    const std::string stem = name == "energy" ? "node" : name.substr(0, name.find('_'));
    SensorInfo info = describe_counter(stem, part_named(stem, has_apus), context);
    info.update_period = {1 / static_cast<double>(rate)};
    if (read_text(folder / (stem + "0_energy")))
      info.excluded_because = "the sum of the numbered ones";
    context.found.sensors.push_back({info, [file] { return read_counter(file); }});
  }
}

const Registration<SensorSource> cray_source{{.name = "cray", .rank = 30, .probe = probe_cray}};

}  // namespace
}  // namespace perwatt
