#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <sys/mman.h>

#include <numeric>
#include <random>

#include "core/text.hpp"
#include "memsim/device_file.hpp"
#include "memsim/folded_matrix.hpp"
#include "memsim/presets.hpp"
#include "memsim/trace.hpp"
#include "perwatt/errors.hpp"
#include "workloads/spmv/matrix_source.hpp"

namespace perwatt::memsim {
namespace {

int any_in(int least, int most) { return *rc::gen::resize(100, rc::gen::inRange(least, most + 1)); }

Device any_device() {
  Device device = load_device(*rc::gen::elementOf(preset_names()), {"channels=1", "tREFI=1500"});
  device.ranks = any_in(1, 2);
  device.closes_pages = any_in(0, 3) == 0;
  device.request_queue = any_in(1, 12);
  device.bank_queue = any_in(1, 4);
  return device;
}

/// A file that holds the text for as long as this lasts.
class TextFile {
 public:
  explicit TextFile(const std::string& text) : file_(::memfd_create("text", MFD_CLOEXEC)) {
    EXPECT_TRUE(file_.write(text));
  }
  [[nodiscard]] std::string path() const {
    return fmt::format("/proc/self/fd/{}", file_.descriptor());
  }

 private:
  File file_;
};

using CommandList = std::vector<std::array<Cycle, 4>>;

RC_GTEST_PROP(DramChannel, SkippingIdleRefreshesChangesNothing, ()) {
  const Device device = any_device();
  std::array<CommandList, 2> heard;
  const auto listener = [](CommandList& list) {
    return [&list](const IssuedCommand& c) { list.push_back({c.cycle, c.command, c.bank, c.row}); };
  };
  Channel jumping{device, listener(heard[0])};
  Channel ticking{device, listener(heard[1])};
  std::mt19937 random(any_in(0, 1 << 30));
  Cycle now = 0;
  for (int i = 0; i < 60; ++i) {
    const Cycle due = now + static_cast<Cycle>(random() % 50 == 0 ? 5000 : random() % 3);
    const Address address = random() % 8 << 6 | random() % 8 << 16;
    const Request request{address, AddressMap{device}.locate(address), random() % 3 == 0};
    while (now < due) ticking.run_until(++now);
    now = ticking.offer(request, now);
    RC_ASSERT(jumping.offer(request, due) == now);
  }
  for (Channel* channel : {&jumping, &ticking}) channel->finish(true);
  RC_ASSERT(heard[0] == heard[1]);
  RC_ASSERT(jumping.activity().refreshes == ticking.activity().refreshes);
  RC_ASSERT(jumping.activity().open_rank_cycles == ticking.activity().open_rank_cycles);
}

TEST(DramChannel, ARowHitPassesAnOlderMissThreeTimes) {
  const Device device = load_device("ddr3-1333");
  std::vector<Cycle> rows;
  Channel channel{device, [&](const IssuedCommand& issued) { rows.push_back(issued.row); }};
  Address address = 0;
  for (const int row : {0, 1, 0, 0, 0, 2})
    channel.offer({.address = address += 64, .location = {.row = row}}, 0);
  channel.finish(false);
  EXPECT_EQ(rows, (std::vector<Cycle>{0, 0, 0, 0, 1, 2}));
}

RC_GTEST_PROP(DeviceKeys, AreRefusedOrServeEveryRequest, ()) {
  const auto keys = split(
      "tREFI tRFC tRAS tRCD tRP tFAW CL CWL AL tWR tRTP tRRD_L tCCD_L tWTR_L "
      "tRTRS BL rows columns channel_size bankgroups cmd_queue_size IDD0",
      ' ');
  std::vector<std::string> changes;
  for (int left = any_in(1, 4); left > 0; --left) {
    const auto* value = *rc::gen::element("0", "1", "2", "16", "64", "800", "9000", "-1", "x", "");
    changes.push_back(*rc::gen::elementOf(keys) + "=" + value);
  }
  Device device;
  try {
    device = load_device("ddr4-3200", changes);
  } catch (const InputError& error) {
    const std::string message = error.what();
    RC_ASSERT(std::ranges::any_of(
        keys, [&](const std::string& key) { return message.find(key) != std::string::npos; }));
    return;
  }
  std::mt19937 random(1);
  int left = 50;
  const auto next = [&]() -> std::optional<TraceEntry> {
    if (left == 0) return std::nullopt;
    return TraceEntry{random() << 12, --left % 2 == 0};
  };
  const DramActivity activity = simulate_trace(next, device, {.drains_writes = true}).activity;
  RC_ASSERT(activity.read_commands == 25 && activity.write_commands == 25);
}

RC_GTEST_PROP(TraceLines, ComeBackAsWritten,
              (Address address, bool is_write, std::uint32_t cycle)) {
  const auto gap = [] { return *rc::gen::element(" ", "\t", "  ", ", "); };
  const TextFile file{fmt::format("\n{}{:x}{}{}{}{}{}", *rc::gen::element("", "0x", " 0X"), address,
                                  gap(), is_write ? "write" : "READ", gap(), cycle,
                                  *rc::gen::element("", "\r\n", " # note\n\n"))};
  TraceReader reader{file.path()};
  const TraceEntry entry = reader.next().value();
  RC_ASSERT(entry.address == address && entry.is_write == is_write && entry.cycle == cycle);
  RC_ASSERT_FALSE(reader.next().has_value());
}

RC_GTEST_PROP(MemsimParsers, NameTheFileForAnyOtherText, ()) {
  const auto word = rc::gen::element<std::string>("0x", "40", "READ", " ", "\n", "=", "[", "]", ";",
                                                  "#", "\"", "tCK", "-", "\xff", "99999999999");
  const TextFile file{join(*rc::gen::container<std::vector<std::string>>(word), "") + "\n?"};
  const auto complaint = [](const std::function<void()>& parse) -> std::string {
    try {
      parse();
    } catch (const InputError& error) {
      return error.what();
    }
    return "";
  };
  const std::string place = file.path() + ", line ";
  RC_ASSERT(complaint([&] { static_cast<void>(load_device(file.path())); }).starts_with(place));
  RC_ASSERT(complaint([&] {
              for (TraceReader reader{file.path()}; reader.next();) continue;
            }).starts_with(place));
}

Module any_module() {
  Module module{.device = any_device(),
                .channels = any_in(1, 5),
                .interleave = any_in(1, 3),
                .value_bytes = 4 * any_in(1, 2),
                .window = any_in(1, 70)};
  module.device.bus_bits = module.device.chip_bits << any_in(0, 2);
  module.cache_bytes = *rc::gen::element(0, 64, 200, 1 << 20);
  if (any_in(0, 1) == 1) module.link = {any_in(1, 50) * 1e8, Seconds{any_in(0, 900) * 1e-9}};
  return module;
}

std::vector<std::int32_t> random_indices(int count, int size, int seed) {
  std::mt19937 random(seed);
  std::vector<std::int32_t> indices(count);
  for (auto& index : indices) index = static_cast<std::int32_t>(random() % size);
  return indices;
}

std::vector<double> counting(std::size_t size) {
  std::vector<double> values(size);
  std::iota(values.begin(), values.end(), 1);
  return values;
}

RC_GTEST_PROP(GatherMemory, DeliversInOrderAndNoFasterThanItsPinsAndLink, ()) {
  const Module module = any_module();
  const auto x = counting(any_in(1, 300));
  const auto indices = random_indices(any_in(1, 400), static_cast<int>(x.size()), any_in(0, 999));
  const Transfer transfer = gather(module, x, indices);
  std::vector<double> expected(indices.size());
  std::ranges::transform(indices, expected.begin(), [&](int index) { return x[index]; });
  RC_ASSERT(transfer.values == expected);
  const Index count = std::ssize(indices);
  const Index bursts = transfer.activity.bursts();
  RC_ASSERT(bursts == count - transfer.merged - transfer.cache_hits +
                          divide_up(4 * count, module.device.burst_bytes()));
  const auto bus_cycles = static_cast<double>(bursts * module.device.timings.burst);
  RC_ASSERT(transfer.time.value >= module.device.duration(bus_cycles / module.channels).value);
  if (const auto link = module.link) {
    const auto bytes = static_cast<double>(count * module.value_bytes);
    RC_ASSERT(transfer.time.value >= bytes / link->bandwidth + 2 * link->latency.value);
  }
}

RC_GTEST_PROP(GatherMemory, KeepsTheLastValueScatteredToEachPlace, ()) {
  const int size = any_in(1, 300);
  const auto indices = random_indices(any_in(1, 400), size, any_in(0, 999));
  const auto stream = counting(indices.size());
  std::vector<double> expected(size);
  for (std::size_t k = 0; k < indices.size(); ++k) expected[indices[k]] = stream[k];
  RC_ASSERT(scatter(any_module(), stream, indices, size).values == expected);
}

Module narrow_channels(int channels) {
  return {load_device("ddr3-1333", {"bus_width=8"}), channels};
}

TEST(GatherMemory, AWindowOfOneWaitsForEachRead) {
  Module module = narrow_channels(4);
  module.window = 1;
  const auto indices = random_indices(1000, 100, 1);
  const double cycles = gather(module, counting(100), indices).time / module.device.clock_period;
  EXPECT_GT(cycles, 1000 * module.device.timings.read_delay());
  module.window = 256;
  EXPECT_LT(gather(module, counting(100), indices).time / module.device.clock_period, cycles / 5);
}

TEST(GatherMemory, ACacheThatHoldsTheVectorReadsItOnce) {
  Module module = narrow_channels(2);
  module.cache_bytes = 512;
  EXPECT_EQ(gather(module, counting(64), random_indices(4000, 64, 1)).activity.bursts(), 64 + 2000);
}

TEST(GatherMemory, ScatteredReadsAreBoundByTheWindowOfFourActivates) {
  const Module module = narrow_channels(2);
  const Transfer transfer = gather(module, counting(1 << 19), random_indices(20000, 1 << 19, 1));
  const double allowed = 2 * 4 * (transfer.time / module.device.duration(20));
  EXPECT_GT(transfer.activity.activates, 19000);
  EXPECT_LT(transfer.activity.activates, allowed);
  EXPECT_GT(transfer.activity.activates, 0.6 * allowed);
}

TEST(GatherStudy, NoticesTwoValuesThatChangedPlaces) {
  cpu::ThreadPool workers{1};
  const auto loaded = spmv::load_matrix("uniform:500", 1e9, workers);
  const FoldedMatrix matrix{loaded.csr.view(), workers};
  auto stream = gather(narrow_channels(2), matrix.x(), matrix.indices()).values;
  auto vector = scatter(narrow_channels(2), matrix.numbered_stream(), matrix.indices(), 500).values;
  EXPECT_TRUE(matrix.gives_product(stream) && matrix.is_scattered(vector));
  std::swap(stream[3], stream[400]);
  std::swap(vector[3], vector[400]);
  EXPECT_FALSE(matrix.gives_product(stream) || matrix.is_scattered(vector));
}

TEST(GatherStudy, AMemoryThatWasOnceWrongHasNoSpread) {
  const GatherResult right{.score = GatherScore{.throughput = 1}}, wrong;
  const GatherStudy study{.results = {{right, right}, {wrong, right}}};
  EXPECT_EQ(study.spreads().size(), 1);
  EXPECT_FALSE(study.is_verified());
}

}  // namespace
}  // namespace perwatt::memsim
