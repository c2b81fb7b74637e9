#include "memsim/presets.hpp"

#include "core/text.hpp"

namespace perwatt::memsim {
namespace {

struct Preset {
  const char* name;
  const char* keys;
};

/// Each channel has one rank. Consecutive bursts go to different bank groups, which avoids tCCD_L.
constexpr const char* controller_keys =
    "channel_size=1 address_mapping=rorabacobgch trans_queue_size=32 cmd_queue_size=8";

// These are datasheet values at second hand. DDR3 has Micron's as DRAMSim2 lists them, and DDR4
// those that DRAMsim3 lists, at the exact 0.625 ns. HBM2 has gem5's timings and half of DRAMsim3's
// currents for 128 pins, so its energy is an estimate. Its pseudo channels are independent here,
// although real pairs share a command bus.
constexpr Preset presets[] = {
    {"ddr3-1333",  // 2 Gb, x8, 10-10-10
     "protocol=DDR3 bankgroups=1 banks_per_group=8 rows=32768 columns=1024 BL=8 "
     "device_width=8 bus_width=64 channels=1 "
     "tCK=1.5 CL=10 CWL=7 tRCD=10 tRP=10 tRAS=24 tRTP=5 tWR=10 tRTRS=1 "
     "tCCD_S=4 tRRD_S=4 tWTR_S=5 tFAW=20 tRFC=107 tREFI=5200 "
     "VDD=1.5 IDD0=130 IDD2N=70 IDD3N=90 IDD4R=255 IDD4W=300 IDD5AB=305"},
    {"ddr4-3200",  // 8 Gb, x8, 22-22-22
     "protocol=DDR4 bankgroups=4 banks_per_group=4 rows=65536 columns=1024 BL=8 "
     "device_width=8 bus_width=64 channels=1 "
     "tCK=0.625 CL=22 CWL=16 tRCD=22 tRP=22 tRAS=52 tRTP=12 tWR=24 tRTRS=1 "
     "tCCD_S=4 tCCD_L=8 tRRD_S=4 tRRD_L=8 tWTR_S=4 tWTR_L=12 tFAW=34 tRFC=560 tREFI=12480 "
     "VDD=1.2 IDD0=57 IDD2N=37 IDD3N=52 IDD4R=168 IDD4W=150 IDD5AB=250"},
    {"hbm2-2000",  // A stack of 4 GiB, as 16 pseudo channels
     "protocol=HBM2 bankgroups=4 banks_per_group=4 rows=16384 columns=64 BL=4 "
     "device_width=64 bus_width=64 channels=16 "
     "tCK=1 CL=18 CWL=7 tRCDRD=12 tRCDWR=6 tRP=14 tRAS=28 tRTP=5 tWR=14 tRTRS=2 "
     "tCCD_S=2 tCCD_L=3 tRRD_S=4 tRRD_L=6 tWTR_S=4 tWTR_L=9 tFAW=16 tRFC=220 tREFI=3900 "
     "VDD=1.2 IDD0=32.5 IDD2N=20 IDD3N=27.5 IDD4R=195 IDD4W=250 IDD5AB=125"},
};

}  // namespace

std::optional<IniFile> preset(std::string_view name) {
  for (const Preset& known : presets) {
    if (lower_case(name) != known.name) continue;
    IniFile settings{known.name};
    for (const char* keys : {controller_keys, known.keys}) {
      for (const std::string& assignment : split(keys, ' ')) settings.assign(assignment);
    }
    return settings;
  }
  return std::nullopt;
}

std::vector<std::string> preset_names() {
  std::vector<std::string> names;
  for (const Preset& known : presets) names.emplace_back(known.name);
  return names;
}

}  // namespace perwatt::memsim
