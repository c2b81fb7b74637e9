#include "memsim/dialects.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace perwatt::memsim {
namespace {

/// Calls `visit` with the two sides of each NAME=VALUE.
template <class Visit>
void each_pair(const char* pairs, Visit visit) {
  for (const std::string& pair : split(pairs, ' '))
    visit(pair.substr(0, pair.find('=')), pair.substr(pair.find('=') + 1));
}

void translate_dramsim2_system(IniFile& file) {
  file.alias("JEDEC_DATA_BUS_BITS", "JEDEC_DATA_BUS_WIDTH");
  each_pair(
      "NUM_CHANS=1 JEDEC_DATA_BUS_BITS=64 TRANS_QUEUE_DEPTH=32 CMD_QUEUE_DEPTH=32 "
      "ROW_BUFFER_POLICY=open_page ADDRESS_MAPPING_SCHEME=scheme2 QUEUING_STRUCTURE=per_rank",
      [&](const auto& key, const auto& value) { file.assume(key, value); });
  each_pair(
      "channels=NUM_CHANS bus_width=JEDEC_DATA_BUS_BITS trans_queue_size=TRANS_QUEUE_DEPTH "
      "row_buf_policy=ROW_BUFFER_POLICY",
      [&](const auto& key, const auto& theirs) { file.alias(key, theirs); });
  constexpr const char* mappings[] = {"chrarocobgba", "chrocobgbara", "chrabgbacoro",
                                      "chrabgbaroco", "chrocorabgba", "chrobgbaraco",
                                      "rocorabgbach"};
  const int scheme =
      file.choice("ADDRESS_MAPPING_SCHEME",
                  {"scheme1", "scheme2", "scheme3", "scheme4", "scheme5", "scheme6", "scheme7"});
  file.derive("address_mapping", mappings[scheme]);
  const bool is_per_bank = file.choice("QUEUING_STRUCTURE", {"per_rank", "per_rank_per_bank"}) == 1;
  file.derive("queue_structure", is_per_bank ? "PER_BANK" : "PER_RANK");
  // DRAMSim2 queues two commands for each request.
  file.derive("cmd_queue_size", std::to_string(file.integer("CMD_QUEUE_DEPTH", 2, 2048) / 2));
  // DRAMSim2's command line gives the size of all channels together, 2048 MiB by default.
  if (!file.has("NUM_RANKS"))
    file.assume("channel_size", std::to_string(2048 / file.power_of_two("channels", 1, 256)));
}

}  // namespace

bool is_dramsim2(const IniFile& file) { return file.has("NUM_BANKS") || file.has("NUM_ROWS"); }

void translate_dramsim2(IniFile& file) {
  each_pair(
      "banks_per_group=NUM_BANKS rows=NUM_ROWS columns=NUM_COLS tCCD_S=tCCD tRRD_S=tRRD "
      "tWTR_S=tWTR "
      "IDD5AB=IDD5",
      [&](const auto& key, const auto& theirs) { file.alias(key, theirs); });
  file.derive("protocol", "DDR3");
  file.derive("bankgroups", "1");
  file.derive("CWL", std::to_string(std::max(file.integer("CL", 1, 100'000) - 1, 1)));
  const double cycles = file.number("REFRESH_PERIOD", 1, 1e7) / file.number("tCK", 0.01, 1000);
  file.derive("tREFI", std::to_string(static_cast<long>(cycles)));
  // DRAMSim2's oldest files give no voltage. A burst length of four means DDR2.
  file.assume("VDD", file.integer("BL", 2, 32) == 4 ? "1.8" : "1.5");
  translate_dramsim2_system(file);
}

void add_dramsim3_defaults(IniFile& file) {
  // DRAMsim3 ignores these spellings in its own files, and takes its defaults instead.
  if (file.has("REFI")) file.alias("tREFI", "REFI");
  if (file.has("tRCDRD")) file.alias("tRCD", "tRCDRD");
  if (file.has("IDD5")) file.alias("IDD5AB", "IDD5");
  each_pair(
      "CWL=12 tRTP=5 tWR=10 tRTRS=2 tFAW=50 tRFC=74 tREFI=7800 tCCD_S=4 tCCD_L=6 tRRD_S=4 tRRD_L=4 "
      "tWTR_S=5 tWTR_L=5 VDD=1.2 IDD0=48 IDD2N=34 IDD3N=43 IDD4R=135 IDD4W=123 IDD5AB=250 "
      "channel_size=1024 channels=1 bus_width=64 address_mapping=chrobabgraco trans_queue_size=32 "
      "cmd_queue_size=16",
      [&](const auto& key, const auto& value) { file.assume(key, value); });
}

}  // namespace perwatt::memsim
