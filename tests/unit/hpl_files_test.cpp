#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>
#include <unistd.h>

#include <cmath>
#include <fstream>

#include "commands/green500/core_power.hpp"
#include "commands/hpl/hpl_dat.hpp"
#include "commands/hpl/hpl_log.hpp"
#include "core/text.hpp"
#include "perwatt/errors.hpp"

namespace perwatt {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class HplFiles : public testing::Test {
 protected:
  void TearDown() override { remove(file_); }

  const Path& with(const std::string& text) {
    std::ofstream{file_} << text;
    return file_;
  }

  /// Whatever the text, `read` returns or names the file.
  template <class Read>
  void survives(const std::string& text, Read read) {
    try {
      read(with(text));
    } catch (const InputError& error) {
      RC_ASSERT(std::string{error.what()}.find(file_.string()) != std::string::npos);
    }
  }

  Path file_ = testing::TempDir() + "hpl-" + std::to_string(::getpid());
};

std::string damaged(std::string text) {
  for (int edits = *rc::gen::inRange(1, 5); edits > 0 && !text.empty(); --edits) {
    const auto at = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, text.size()));
    text.replace(at, *rc::gen::inRange(0, 4),
                 *rc::gen::element<std::string>("", "\n", " ", ",", ";", "\"", "-", "0", "9e307",
                                                "99999999999", ":", "/", "\x1b[", "W"));
  }
  return text;
}

/// Lines 5 to 13 are the caller's.
std::string dat_with(const std::string& problem, const std::string& device = "6") {
  std::string text = "title\n\nout.txt name\n" + device + " device\n" + problem;
  for (int line = 14; line <= 31; ++line) text += "1 option\n";
  return text;
}

const std::string problem = "2\n100 200 300 Ns\n1\n64\n1 PMAP\n2\n1 3\n4 2\n-8.5 threshold\n";

TEST_F(HplFiles, DatTakesAsManyValuesAsItsCountsSay) {
  const HplDat dat = read_hpl_dat(with(dat_with(problem) + "anything\n"));
  EXPECT_THAT(dat.sizes, ElementsAre(100, 200));
  EXPECT_THAT(dat.block_sizes, ElementsAre(64));
  EXPECT_THAT(dat.grids, ElementsAre(std::pair{1, 4}, std::pair{3, 2}));
  EXPECT_TRUE(dat.is_column_major);
  EXPECT_EQ(dat.threshold, -8.5);
  EXPECT_EQ(dat.output_file, "out.txt");
  EXPECT_THAT(dat.unused_options, testing::Contains("broadcast"));
  EXPECT_EQ(dat.device, HplDat::Device::standard_output);
  EXPECT_EQ(read_hpl_dat(with(dat_with(problem, "7"))).device, HplDat::Device::standard_error);
  EXPECT_EQ(read_hpl_dat(with(dat_with(problem, "0"))).device, HplDat::Device::file);
}

TEST_F(HplFiles, DatFaultsNameTheirLine) {
  const std::string good = dat_with(problem);
  for (const auto& [text, line] : std::vector<std::pair<std::string, std::string>>{
           {"one more title\n" + replaced(good, "\n\n", "\nx\n"), "line 4:"},
           {replaced(good, "100 200 300", "100"), "line 6:"},
           {replaced(good, "100 200", "1e5 200"), "line 6:"},
           {replaced(good, "\n64", "\n0"), "line 8:"},
           {replaced(good, "1 PMAP", "2"), "line 9:"},
           {replaced(good, "-8.5", "16,0"), "line 13:"},
           {good.substr(0, good.size() - 9), "line 31:"}}) {
    const Path& file = with(text);
    EXPECT_THAT([&] { return read_hpl_dat(file); }, ThrowsMessage<InputError>(HasSubstr(line)));
  }
}

TEST_F(HplFiles, RealDatFilesAreReadOrRefused) {
  const auto files =
      list_folder(Path{environment_variable("PERWATT_DATA").value_or("")} / "hpl", "");
  if (files.empty()) GTEST_SKIP() << "not here: PERWATT_DATA does not lead to hpl/";
  for (const Path& file : files) {
    if (file.stem() == "hplgpu-frankfurt") {
      EXPECT_THAT([&] { return read_hpl_dat(file); },
                  ThrowsMessage<InputError>(HasSubstr("line 26:")));
    } else if (file.extension() == ".dat") {
      EXPECT_EQ(read_hpl_dat(file).threshold, 16) << file;
    }
  }
}

RC_GTEST_FIXTURE_PROP(HplFiles, DatReadsAlikeWithAnyBlanksAndLineEnds, ()) {
  const auto sizes =
      *rc::gen::nonEmpty(rc::gen::container<std::vector<long>>(rc::gen::inRange(1L, 1L << 30)));
  const std::string text = dat_with(
      fmt::format("{}\n{} Ns\n1\n64\n0\n1\n2\n2\n16\n", sizes.size(), fmt::join(sizes, " ")));
  const std::string blank = *rc::gen::element<std::string>(" ", "\t", "\u00A0 ");
  const std::string end = *rc::gen::element<std::string>("\n", "\r\n", "\r", " \n");
  RC_ASSERT(read_hpl_dat(with(replaced(replaced(text, " ", blank), "\n", end))).sizes == sizes);
}

HplRun some_run() {
  const auto start = std::chrono::system_clock::from_time_t(1'700'000'000);
  return {20000,
          256,
          2,
          3,
          true,
          61.5,
          86.73,
          start + std::chrono::milliseconds{250},
          start + std::chrono::milliseconds{61'750},
          2.5e-3,
          true};
}

TEST(HplText, HasNetlibsColumns) {
  const auto lines = split(hpl_run_text(some_run()), '\n');
  ASSERT_EQ(lines.size(), 9U);
  for (const int line : {0, 1, 2, 3, 6, 7}) EXPECT_EQ(lines[line].size(), 80U) << lines[line];
  EXPECT_THAT(lines[3],
              testing::MatchesRegex("WC.{6} {7}20000   256     2     3 {14}61.50 {13}8.6730e.01"));
  EXPECT_THAT(lines[5], testing::MatchesRegex("HPL_pdgesv.. end time   ... Nov 1. ..:..:21 2023"));
  EXPECT_THAT(lines[7], testing::EndsWith("=   2.50000000e-03 ...... PASSED"));
  EXPECT_THAT(hpl_summary_text(3, 2, 1), HasSubstr("\nFinished      6 tests"));
  EXPECT_THAT(hpl_summary_text(3, 2, 1), HasSubstr(" 2 tests completed and failed"));
}

RC_GTEST_FIXTURE_PROP(HplFiles, WrittenRunsReadBack, ()) {
  const auto kinds = *rc::gen::container<std::vector<std::pair<bool, bool>>>(
      *rc::gen::inRange(1, 5), rc::gen::arbitrary<std::pair<bool, bool>>());
  HplRun run = some_run();
  run.n = *rc::gen::inRange(1L, 1L << 34);
  std::string text;
  for (const auto& kind : kinds) {
    std::tie(run.passed, run.is_mixed) = kind;
    text += hpl_run_text(run);
    RC_ASSERT((hpl_run_text(run).find("\nW") == std::string::npos) == run.is_mixed);
  }
  const auto runs = read_hpl_log(with(text + hpl_summary_text(1, 0, 0)));
  RC_ASSERT(runs.size() == kinds.size());
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const auto [passed, is_mixed] = kinds[i];
    RC_ASSERT(runs[i].n == run.n && runs[i].is_mixed == is_mixed);
    RC_ASSERT(runs[i].check == (passed ? LoggedRun::Check::passed : LoggedRun::Check::failed));
    RC_ASSERT(runs[i].gflops == (passed ? run.gflops : 0));
    RC_ASSERT(runs[i].start->clock == Clock::utc && runs[i].start->time.value == 1'700'000'000.25);
  }
}

RC_GTEST_FIXTURE_PROP(HplFiles, DamagedFilesGiveAResultOrAnInputError, ()) {
  survives(damaged(dat_with(problem)), read_hpl_dat);
  survives(damaged(hpl_run_text(some_run())), read_hpl_log);
  const std::string trace =
      "time,a_j,b_j\n1970-01-01 00:00:01,1,2\n1970-01-01 00:00:02,3,4\n1970-01-01 00:00:03,5,6\n";
  survives(damaged(trace), [](const Path& file) {
    RC_ASSERT(average_power(read_power_trace(file, {}), {{1}, {3}}, "test", {}).power.value > 0);
  });
}

RC_GTEST_FIXTURE_PROP(HplFiles, PowerAndItsEnergyGiveOneAverage, ()) {
  const auto powers = *rc::gen::container<std::vector<int>>(12, rc::gen::inRange(501, 5000));
  std::string power = "t,p_w\n0,501\n";
  std::string energy = "t,e_j\n0,0\n";
  int joules = 0;
  for (std::size_t i = 0; i < powers.size(); ++i) {
    power += fmt::format("{},{}\n", 5 * (i + 1), powers[i]);
    energy += fmt::format("{},{}\n", 5 * (i + 1), joules += 5 * powers[i]);
  }
  const TimeSpan span{{*rc::gen::inRange(0, 200) / 10.0}, {*rc::gen::inRange(400, 600) / 10.0}};
  const auto average = [&](const std::string& text) {
    return average_power(read_power_trace(with(text), {}), span, "test", {Stamps::ends}).power;
  };
  RC_ASSERT(std::abs(average(power) / average(energy) - 1) < 1e-12);
}

TEST(Timestamps, SpellingsOfOneMomentAgree) {
  for (const char* text :
       {"2024-01-31T13:05:00Z", "2024-01-31 14:05:00+01:00", "2024-01-31 08:05 -0500",
        "2024/01/31 18:35:00 UTC+05:30", "2024-01-31T15:05:00,000000000+02", "31.01.2024 13:05 UTC",
        "1/31/2024 1:05:00 PM GMT", "31/01/2024, 13:05:00Z", "Jan 31, 2024 13:05:00 UTC",
        "Wed Jan 31 13:05:00 UTC 2024", "1/31/2024 12:05 AM -13:00", "1706706300", "1706706300000",
        "1706706300000000000"}) {
    const auto stamp = TimeParser{}.parse(text);
    ASSERT_TRUE(stamp) << text;
    EXPECT_EQ(describe(*stamp), "2024-01-31 13:05:00 UTC") << text;
  }
  for (const char* text : {"13:05:00", "2024-01-31", "2024-02-30 10:00", "31/01/24 13:05",
                           "2024-01-31 25:00", "2024-01-31 13:05:00 CST", "2024-01-31 13:05+99",
                           "2024-01-31 13:05-", "2024-01-31 13:05 PM"})
    EXPECT_FALSE(TimeParser{}.parse(text)) << text;
}

TEST(Timestamps, DayAndMonthAreNotGuessed) {
  TimeParser parser;
  EXPECT_TRUE(parser.parse("01/01/2024 23:00"));
  EXPECT_THROW((void)parser.parse("01/02/2024 10:00"), InputError);
  EXPECT_TRUE(parser.parse("31/01/2024 10:00"));
  EXPECT_EQ(describe(*parser.parse("01/02/2024 10:00")), "2024-02-01 10:00:00");
}

}  // namespace
}  // namespace perwatt
