#include "memsim/device_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/text.hpp"
#include "memsim/dialects.hpp"
#include "memsim/ini_file.hpp"
#include "memsim/presets.hpp"
#include "perwatt/errors.hpp"

namespace perwatt::memsim {
namespace {

constexpr int longest_timing = 100'000;
constexpr int max_banks = 1024;

bool is_stacked(const IniFile& file) { return file.word("protocol").starts_with("hbm"); }

void read_geometry(const IniFile& file, Device& device) {
  const int beats = file.power_of_two("BL", 2, 32);
  device.timings.burst = beats / 2;
  device.groups = file.power_of_two("bankgroups", 1, 16);
  device.banks_per_group = file.power_of_two("banks_per_group", 1, 64);
  if (!file.flag("bankgroup_enable", true))
    device.banks_per_group *= std::exchange(device.groups, 1);
  device.rows = file.power_of_two("rows", 1, 1 << 20);
  // An HBM column is two beats wide.
  device.columns =
      file.power_of_two("columns", beats, 1 << 14) * (is_stacked(file) ? 2 : 1) / beats;
  device.chip_bits = file.power_of_two("device_width", 4, 1024);
  device.bus_bits = file.power_of_two("bus_width", std::max(device.chip_bits, 8), 1024);
  device.channels = file.power_of_two("channels", 1, 256);
  device.ranks = 1;
  const std::int64_t bytes = file.has("NUM_RANKS")
                                 ? file.integer("NUM_RANKS", 1, 16) * device.channel_bytes()
                                 : std::int64_t{file.integer("channel_size", 1, 1 << 24)} << 20;
  const std::int64_t ranks = std::max<std::int64_t>(bytes / device.channel_bytes(), 1);
  file.require(ranks <= 16 && ranks * device.banks() <= max_banks, "channel_size",
               fmt::format("hold at most 16 ranks of {} MiB, and at most {} banks",
                           device.channel_bytes() >> 20, max_banks));
  device.ranks = static_cast<int>(ranks);
  if (device.addressed_ranks() == ranks) return;
  device.warnings.push_back(
      fmt::format("Addresses reach {} of the {} ranks of {}, as in DRAMsim3. The others are only "
                  "refreshed and kept on standby.",
                  device.addressed_ranks(), ranks, device.name));
}

void read_mapping(const IniFile& file, Device& device) {
  constexpr std::string_view names[] = {"ch", "ra", "bg", "ba", "ro", "co"};
  const std::string text = file.word("address_mapping");
  std::vector<std::string> fields;
  for (std::size_t at = 0; at < text.size(); at += 2) fields.push_back(text.substr(at, 2));
  file.require(std::ranges::is_permutation(fields, names), "address_mapping",
               "name each of ro, ch, ra, ba, bg and co once");
  std::ranges::transform(fields, device.mapping.begin(), [&](const std::string& field) {
    return static_cast<Field>(std::ranges::find(names, field) - names);
  });
}

void read_policy(const IniFile& file, Device& device) {
  device.closes_pages = file.choice("row_buf_policy", {"OPEN_PAGE", "CLOSE_PAGE"}) == 1;
  device.has_two_command_buses = is_stacked(file) && file.flag("hbm_dual_cmd", true);
  device.request_queue = file.integer("trans_queue_size", 1, 1024);
  device.bank_queue = file.integer("cmd_queue_size", 1, 1024);
  device.has_rank_queues = file.choice("queue_structure", {"PER_BANK", "PER_RANK"}) == 1;
  std::ignore = file.choice("refresh_policy", {"RANK_LEVEL_STAGGERED"});
  for (const char* key : {"unified_queue", "enable_self_refresh"})
    file.require(!file.flag(key, false), key, "be false: nothing else is modelled");
}

void read_timings(const IniFile& file, int groups, Timings& t) {
  const auto cycles = [&](const std::string& key) { return file.integer(key, 1, longest_timing); };
  const auto cycles_or_none = [&](const std::string& key) {
    return file.integer(key, 0, longest_timing);
  };
  const auto across_and_within = [&](const std::string& key) {
    const int across = cycles_or_none(key + "_S");
    return std::pair{across,
                     groups == 1 ? across : file.integer(key + "_L", across, longest_timing)};
  };
  const bool is_hbm = is_stacked(file);
  t.cl = cycles("CL");
  t.cwl = cycles("CWL");
  t.rcd_read = cycles(is_hbm ? "tRCDRD" : "tRCD");
  t.rcd_write = cycles(is_hbm ? "tRCDWR" : "tRCD");
  t.al = file.has("AL") ? file.integer("AL", 0, std::min(t.rcd_read, t.rcd_write) - 1) : 0;
  t.rp = cycles("tRP");
  t.ras = cycles("tRAS");
  t.wr = cycles("tWR");
  t.faw = cycles_or_none("tFAW");
  t.rfc = cycles("tRFC");
  t.rtp = cycles_or_none("tRTP");
  t.rtrs = cycles_or_none("tRTRS");
  std::tie(t.ccd_s, t.ccd_l) = across_and_within("tCCD");
  std::tie(t.rrd_s, t.rrd_l) = across_and_within("tRRD");
  std::tie(t.wtr_s, t.wtr_l) = across_and_within("tWTR");
  file.require(t.ras >= std::max(t.rcd_read, t.rcd_write), "tRAS",
               "be at least tRCD, or a row could close before it is usable");
}

/// tREFI must leave room for one request between two refreshes, or it might never be served.
void read_refresh_interval(const IniFile& file, Device& device) {
  Timings& t = device.timings;
  t.refi = file.integer("tREFI", 1, 100 * longest_timing);
  const int closing =
      std::max({t.ras, t.al + t.rtp, t.write_delay() + t.wr}) + t.rp + device.banks_per_rank();
  const int serving = std::max({t.faw, t.rrd_l, t.ccd_l}) + t.ras + t.read_delay() +
                      t.write_delay() + t.wtr_l + t.rtrs;
  const int least = t.rfc + device.ranks * (closing + serving);
  file.require(t.refi >= least, "tREFI",
               fmt::format("be at least {}, to leave time for tRFC and for a request", least));
}

/// A command's current includes the standby current, so a lower one would give negative energy.
void read_supply(const IniFile& file, Device& device) {
  const auto current = [&](const char* key, double least = 0) {
    const double given = file.number(key, 0.001, 100'000);
    if (given < least) {
      device.warnings.push_back(fmt::format(
          "In {}, {} is below the standby current that it includes, so the energy is not to be "
          "trusted. That command is counted as taking none.",
          device.name, key));
    }
    return std::max(given, least);
  };
  const Timings& t = device.timings;
  const double idle = current("IDD2N");
  const double active = current("IDD3N");
  device.supply = {.vdd = file.number("VDD", 0.1, 10),
                   .idd0 = current("IDD0", (active * t.ras + idle * t.rp) / (t.ras + t.rp)),
                   .idd2n = idle,
                   .idd3n = active,
                   .idd4r = current("IDD4R", active),
                   .idd4w = current("IDD4W", active),
                   .idd5 = current("IDD5AB", active)};
}

IniFile settings_of(const std::string& name) {
  if (auto settings = preset(name)) return *settings;
  std::error_code unreadable;
  if (!exists(Path{name}, unreadable) && !unreadable) {
    throw InputError(fmt::format("'{}' is neither a file nor one of the presets {}.", name,
                                 join(preset_names(), ", ")));
  }
  IniFile settings{name};
  settings.read(name);
  return settings;
}

}  // namespace

Device load_device(const std::string& preset_or_file, const std::vector<std::string>& changes,
                   const std::optional<std::string>& system) {
  IniFile file = settings_of(preset_or_file);
  if (system && !is_dramsim2(file))
    throw InputError(fmt::format("--system goes with a device file of DRAMSim2's, and {} is none.",
                                 preset_or_file));
  if (system) file.read(*system);
  for (const std::string& change : changes) file.assign(change);
  if (is_dramsim2(file)) {
    translate_dramsim2(file);
  } else {
    add_dramsim3_defaults(file);
  }
  std::ignore = file.choice("protocol", {"DDR3", "DDR4", "LPDDR", "LPDDR3", "HBM", "HBM2"});
  const Path path{preset_or_file};
  Device device{.name = (path.extension() == ".ini" ? path.stem() : path.filename()).string()};
  read_geometry(file, device);
  read_mapping(file, device);
  read_policy(file, device);
  device.clock_period = {file.number("tCK", 0.01, 1000) * 1e-9};
  read_timings(file, device.groups, device.timings);
  read_refresh_interval(file, device);
  read_supply(file, device);
  if (const auto assumed = file.assumptions(); !assumed.empty()) {
    device.warnings.push_back(fmt::format("For keys that {} lacks, {}'s defaults are taken: {}.",
                                          device.name, is_dramsim2(file) ? "DRAMSim2" : "DRAMsim3",
                                          join(assumed, ", ")));
  }
  for (const std::string& change : changes) {
    const auto key = trim(std::string_view{change}.substr(0, change.find('=')));
    if (!file.is_used(key))
      throw InputError(fmt::format("The model of {} has no key '{}'.", device.name, key));
  }
  return device;
}

}  // namespace perwatt::memsim
