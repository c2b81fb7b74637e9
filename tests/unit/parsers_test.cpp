#include <gtest/gtest.h>
#include <linux/perf_event.h>
#include <rapidcheck/gtest.h>
#include <unistd.h>

#include <cmath>

#include "controls/amd_gpu_tables.hpp"
#include "controls/knob.hpp"
#include "core/registry.hpp"
#include "measure/placeholders.hpp"
#include "sensors/watts_line.hpp"
#include "tune/achieved_clocks.hpp"
#include "tune/sweep.hpp"

namespace perwatt {
namespace {

TEST(WattsLine, ReadsWhatMetersPrint) {
  for (const char* line :
       {"412.5", " 412.5\r", "412.5W", "412.5 w", "0.4125 kW", "412500 mW", "power=412.5 W",
        "    Instantaneous power reading:   412.5 Watts", "12:00:01 PSU1 | 412.5 | Watts | ok"}) {
    EXPECT_DOUBLE_EQ(parse_watts_line(line).value_or(WattsLine{}).power.value, 412.5) << line;
  }
  for (const char* line : {"", "412,5", "1,200 W", "-3", "nan", "Sampling period: 5 Seconds",
                           "200 W 300 W", "4 MW", "5 Wh"}) {
    EXPECT_FALSE(parse_watts_line(line)) << line;
  }
  EXPECT_EQ(parse_watts_line("1 now 5 W")->label, parse_watts_line("2 now 6 W")->label);
}

RC_GTEST_PROP(Parsers, TakeAnyText, ()) {
  const auto words = rc::gen::element<std::string>(
      "OD_SCLK:", "OD_RANGE:", "OD_VDDGFX_OFFSET:", "SCLK:", "VDDGFX_OFFSET:", "0:", "1:", "1e99:",
      "5Mhz", "-3mV", "7", "W", "*", " ", " ", "\n", "\n", std::string(1, '\0'));
  std::string text;
  for (const auto& word : *rc::gen::container<std::vector<std::string>>(words)) text += word;
  RC_ASSERT(amdgpu::parse_levels(text).size() <= 64U);
  const Span range = amdgpu::parse_overdrive(text).clock_range.value_or(Span{});
  RC_ASSERT(range.lowest <= range.highest);
  RC_ASSERT(std::isfinite(parse_watts_line(text).value_or(WattsLine{}).power.value));
}

TEST(AmdLevels, LeaveOutDeepSleepAndTheClockOfTheMoment) {
  using Levels = std::map<int, double>;
  EXPECT_EQ(amdgpu::parse_levels("S: 19Mhz *\n0: 615Mhz\n1: 800MHz\n"),
            (Levels{{0, 615}, {1, 800}}));
  EXPECT_EQ(amdgpu::parse_levels("0: 500Mhz\n1: 31Mhz *\n2: 2219Mhz\n"),
            (Levels{{0, 500}, {2, 2219}}));
}

RC_GTEST_PROP(Units, ReadBackWhatTheyWrite, ()) {
  const double thousandths = *rc::gen::inRange(1, 6'000'000) / 1000.0;
  RC_ASSERT(megahertz.parse(megahertz.format(thousandths)) == thousandths);
  RC_ASSERT(watts.parse(watts.format(thousandths)) == thousandths);
  RC_ASSERT(millivolts.parse(millivolts.format(-std::ceil(thousandths))) ==
            -std::ceil(thousandths));
}

TEST(Knobs, EachIsStatedOnceAndHasADriver) {
  const auto names = knob_names();
  EXPECT_EQ(std::ranges::adjacent_find(names), names.end());
  for (const std::string& name : names) EXPECT_TRUE(Registration<KnobDriver>::find(name)) << name;
  for (const KnobDriver& driver : Registration<KnobDriver>::all())
    EXPECT_TRUE(is_knob(driver.name)) << driver.name;
  EXPECT_FALSE(is_knob("threads"));
}

TEST(Knobs, ASweepsColumnFollowsFromTheEffect) {
  EXPECT_EQ(sweep_column("gpu-clock"), "core_mhz");
  EXPECT_EQ(sweep_column("gpu-memory-clock"), "mem_mhz");
  EXPECT_EQ(sweep_column("uncore-clock"), "uncore_mhz");
  EXPECT_EQ(sweep_column("cpu-cap"), "power_cap_w");
  EXPECT_EQ(sweep_column("mem_mhz"), "mem_mhz");
  for (const char* name : {"cpu-boost", "gpu-voltage-offset", "threads"})
    EXPECT_EQ(sweep_column(name), std::nullopt) << name;
}

TEST(Knobs, AGaugeCountsForTheKnobWithTheLongestSuffix) {
  const AchievedClocks expected{
      {"cpu-clock", 2000}, {"gpu-clock", 1400}, {"gpu-memory-clock", 877}, {"uncore-clock", 1800}};
  EXPECT_EQ(achieved_clocks({{"n1/cpu_clock_mhz", 2000},
                             {"gpu-0_clock_mhz", 1400},
                             {"gpu-0_memory_clock_mhz", 877},
                             {"uncore00_uncore_clock_mhz", 1800},
                             {"cpu_voltage_v", 1}}),
            expected);
}

RC_GTEST_PROP(Placeholders, AValueStaysTextInAnyQuotes, (std::string value)) {
  std::erase(value, '\0');
  const auto filled =
      fill_in(SiteCommands{R"(printf '%s|' x{v} "\"{v}" '\{v}' \'{v})"}, {{"v", value}});
  auto [output, their_end] = make_pipe();
  const Started shell = start_process({.command = {"sh", "-c", *filled.setup},
                                       .user = std::nullopt,
                                       .output = their_end.descriptor()});
  their_end = {};
  RC_ASSERT(drain(output) == "x" + value + "|\"" + value + "|\\" + value + "|'" + value + "|");
  await_process(shell.process);
}

// The fake node cannot stand in for the system call, but the kernel's CPU clock can for RAPL.
TEST(Host, OpensARealPerfCounter) {
  const File counter =
      Host{std::nullopt, true}.open_perf_counter(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, 0);
  if (!counter) GTEST_SKIP() << "perf_event_open: " << error_text(errno);
  ::usleep(10'000);
  std::uint64_t nanoseconds = 0;
  ASSERT_EQ(::read(counter.descriptor(), &nanoseconds, sizeof nanoseconds), 8);
  EXPECT_GE(nanoseconds, 9'000'000);
}

}  // namespace
}  // namespace perwatt
