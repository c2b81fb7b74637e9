// Intel's discrete GPUs, such as the Data Center GPU Max, under the i915 and xe drivers.

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <set>

#include "core/parse.hpp"
#include "core/registry.hpp"
#include "core/text.hpp"
#include "sensors/drm_device.hpp"
#include "sensors/sensor.hpp"

namespace perwatt {
namespace {

/// The drivers state no rate, so this one errs on the slow side.
constexpr Seconds intel_gpu_period{0.05};
constexpr std::string_view tile_chip_prefix = "i915_gt";
/// The GPU inside an Intel processor always has this PCI address.
constexpr const char* integrated_gpu_driver = "/sys/bus/pci/devices/0000:00:02.0/drm";

struct IntelCard {
  std::string pci_address;
  Path device;
  std::optional<Path> counter;
  std::map<long, Path> tile_counters;
  long tiles = 1;
  std::set<long> jobs_tiles;
};

/// i915 has a chip for the card and one for each tile. xe has one chip, whose first channel is
/// the card and whose second is the GPU alone; the Max has only the second.
std::vector<IntelCard> intel_cards(const Host& host) {
  std::map<std::string, IntelCard> by_address;
  for (const Path& chip : list_folder(host.path("/sys/class/hwmon"), "hwmon")) {
    const auto name = read_text(chip / "name").value_or("");
    const bool is_tile = name.starts_with(tile_chip_prefix);
    if (name != "i915" && name != "xe" && !is_tile) continue;
    const Path device = chip / "device";
    const auto address = read_field(device / "uevent", "PCI_SLOT_NAME=")
                             .value_or(weakly_canonical(device).filename());
    IntelCard& card = by_address.try_emplace(address, IntelCard{address, device}).first->second;
    const Path counter =
        chip / (exists(chip / "energy1_input") ? "energy1_input" : "energy2_input");
    if (is_tile) {
      card.tile_counters[parse_integer(name.substr(tile_chip_prefix.size())).value_or(0)] = counter;
    } else if (exists(counter)) {
      card.counter = counter;
    }
    card.tiles = std::max(
        {card.tiles, std::ssize(card.tile_counters), std::ssize(list_folder(device, "tile"))});
  }
  std::vector<IntelCard> cards;
  cards.reserve(by_address.size());
  for (const auto& [address, card] : by_address) cards.push_back(card);
  return cards;
}

/// One of Level Zero's numbered devices: a tile of a card, or all of them.
struct LevelZeroDevice {
  IntelCard* card = nullptr;
  std::optional<long> tile;
};

void give_to_job(const LevelZeroDevice& device) {
  for (long tile = 0; device.card != nullptr && tile < device.card->tiles; ++tile) {
    if (device.tile.value_or(tile) == tile) device.card->jobs_tiles.insert(tile);
  }
}

/// Level Zero numbers the tiles of the cards that a rank can open, in the order of PCI addresses.
/// In the composite hierarchy it numbers the cards, and "1.0" is a tile; older versions know only
/// that one. It passes over an entry that names nothing.
void apply_affinity_mask(const Host& host, const RankResources& rank,
                         std::vector<IntelCard>& cards) {
  const auto variable = [&](const char* name) {
    return rank.gpu_variables.contains(name) ? rank.gpu_variables.at(name) : "";
  };
  const std::string mask = variable("ZE_AFFINITY_MASK");
  const std::string hierarchy = variable("ZE_FLAT_DEVICE_HIERARCHY");
  const bool is_composite =
      hierarchy.empty() ? mask.find('.') != std::string::npos : hierarchy == "COMPOSITE";
  std::vector<LevelZeroDevice> devices;
  if (variable("ZE_ENABLE_PCI_ID_DEVICE_ORDER") == "1" && exists(host.path(integrated_gpu_driver)))
    devices.emplace_back();
  for (IntelCard& card : cards) {
    if (!drm::may_open(host, rank, drm::render_minor(card.device))) continue;
    if (is_composite) devices.push_back({&card});
    for (long tile = 0; !is_composite && tile < card.tiles; ++tile)
      devices.push_back({&card, tile});
  }
  if (mask.empty() || mask == "default") std::ranges::for_each(devices, give_to_job);
  for (const std::string& entry : split(mask, ',')) {
    const auto levels = split(entry, '.');
    const auto number = levels.empty() ? std::nullopt : parse_integer(levels[0]);
    if (!number || *number < 0 || *number >= std::ssize(devices)) continue;
    LevelZeroDevice device = devices[*number];
    if (levels.size() > 1) device.tile = is_composite ? parse_integer(levels[1]).value_or(-1) : -1;
    give_to_job(device);
  }
}

void add_intel_counter(const SensorInfo& info, const Path& counter, SensorSet& found) {
  if (read_text(counter) || errno != EACCES) {
    found.sensors.push_back({info, counter_file(counter, {1e-6})});
    return;
  }
  found.absences.push_back(Absence::of(
      info, {"Permission denied: only root may read the energy counters of Intel's GPUs.",
             fmt::format("An administrator can allow it with: sudo chmod a+r {}", counter.string()),
             {{"/sys/class/hwmon/hwmon*/" + counter.filename().string(), "0440"}}}));
}

/// A job with only some of a card's tiles gets their own counters, where the driver has those.
void add_intel_card(const IntelCard& card, const std::string& name, const ProbeContext& context) {
  SensorInfo info{.name = name,
                  .part = Part::gpu,
                  .device_id = card.pci_address,
                  .update_period = intel_gpu_period};
  const bool is_split = !card.jobs_tiles.empty() && std::ssize(card.jobs_tiles) < card.tiles &&
                        !context.host.job().has_whole_node;
  if (card.jobs_tiles.empty()) {
    info.excluded_because = invisible_gpu;
  } else if (is_split && !card.tile_counters.empty()) {
    info.excluded_because = "the job has only some of its tiles";
  } else {
    info.shared = is_split;
  }
  if (card.counter) {
    add_intel_counter(info, *card.counter, context.found);
  } else if (card.tile_counters.empty()) {
    context.found.absences.push_back(
        Absence::of(info, {fmt::format("The driver offers no energy counter for {}.", name),
                           "A newer kernel, or Intel's own build of the driver, may have one."}));
  }
  for (const auto& [tile, counter] : card.tile_counters) {
    info.name = fmt::format("{}/tile-{}", name, tile);
    info.part = Part::gpu_tile;
    info.excluded_because = card.jobs_tiles.contains(tile) ? "" : invisible_gpu;
    add_intel_counter(info, counter, context.found);
  }
}

void probe_intel_gpus(const ProbeContext& context) {
  auto cards = intel_cards(context.host);
  if (cards.empty()) {
    context.add_absence("intel-gpu", "hwmon shows no GPU of the i915 or xe driver.",
                        "Without a discrete Intel GPU there is nothing to do.");
  }
  for (const RankResources& rank : context.host.job().rank_resources)
    apply_affinity_mask(context.host, rank, cards);
  for (std::size_t i = 0; i < cards.size(); ++i)
    add_intel_card(cards[i], fmt::format("intel-gpu-{}", i), context);
}

const Registration<SensorSource> intel_gpu_source{
    {.name = "intel-gpu", .rank = 22, .probe = probe_intel_gpus}};

}  // namespace
}  // namespace perwatt
