#include "tune/sweep.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>
#include <unistd.h>

#include <fstream>

#include "perwatt/errors.hpp"

namespace perwatt {
namespace {

class SweepFile : public testing::Test {
 protected:
  void TearDown() override { remove(file_); }

  std::vector<Trial> read(const std::string& text,
                          const std::optional<std::string>& workload = {}) {
    std::ofstream{file_} << text;
    return read_sweep(file_, workload);
  }

  Path file_ = testing::TempDir() + "sweep-" + std::to_string(::getpid()) + ".csv";
};

RC_GTEST_FIXTURE_PROP(SweepFile, WhatIsWrittenReadsBackUnderAnyName, ()) {
  const auto name = *rc::gen::nonEmpty(
      rc::gen::container<std::string>(rc::gen::elementOf(std::string{"a1,;\"'=-@\\|#%"})));
  const double time = *rc::gen::inRange(1, 1'000'000) / 1000.0;
  Tuning tuning;
  for (const double clock : {2000, 1000})
    tuning.trials.push_back({{{"cpu-clock", "", clock}}, {time}, Joules{clock}});
  const std::string text = sweep_csv(tuning, name);
  RC_ASSERT(text.find("\n=") == std::string::npos && text.find("\n\"=") == std::string::npos);
  const auto rows = read(text, name);
  RC_ASSERT(rows.size() == 2U && rows[1].time.value == time && rows[1].energy->value == 1000);
}

TEST_F(SweepFile, ReadsEachDecimalMarkThatCanMeanOneThingOnly) {
  const auto rows = read("core_mhz;time_s;energy_j\n1000;0,86;3.6e-07\n900;1;1\n");
  EXPECT_EQ(rows[0].time.value, 0.86);
  EXPECT_EQ(rows[0].energy->value, 3.6e-7);
  EXPECT_THROW(read("core_mhz;time_s;energy_j\n1000;0,86;1.200\n900;1;1\n"), InputError);
  EXPECT_THROW(read("core_mhz;time_s;energy_j\n1000;0.86;1,200\n900;1;1\n"), InputError);
}

TEST_F(SweepFile, LosesNoRowToALineBreakInACell) {
  const std::string text = "workload,core_mhz,time_s\n\"a\nb\",1000,2\n\"a\nb\",900,3\nc,800,4\n";
  EXPECT_EQ(read(text, "a b").size(), 2);
}

TEST_F(SweepFile, TakesARowOfUnitsAndAveragesRepeats) {
  const auto rows = read(
      "workload,run,core_mhz,time,energy_j\n-,-,-,s,joules\n"
      "a,1,1000,2,5\na,2,1000,4,7\na,1,900,9,9\n");
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows[0].time.value, 3);
  EXPECT_EQ(rows[0].energy->value, 6);
}

TEST_F(SweepFile, RefusesRowsThatItWouldMisread) {
  for (const auto& [text, fault] : std::vector<std::pair<std::string, std::string>>{
           {"core_mhz,threads,time_s\n900,1,8\n900,4,2\n800,4,3\n",
            "line 3: line 2 has the same setting, but differs in the column 'threads'"},
           {"core_mhz,time_s,energy_j\nMHz,s,kJ\n900,1,8\n800,2,9\n",
            "energy_j (kJ) has two units"},
           {"core_mhz;time_s\n1.200;8\n900;9\n", "line 2: core_mhz is '1.200'"},
           {"workload,core_mhz,time_s\na,900,1\na,800,2\nTotal,1700,3\n",
            "line 4: this row holds totals"},
           {"core_mhz,time_s\n900,1\ncrashed\n800,2\n", "line 3: this is no row"}}) {
    const std::string& table = text;
    EXPECT_THAT([&] { read(table); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(fault)));
  }
}

RC_GTEST_FIXTURE_PROP(SweepFile, AnyTextGivesRowsOrAnInputError, ()) {
  const auto body =
      *rc::gen::container<std::string>(rc::gen::elementOf(std::string{"1230,,,.\n\n\"-e;\1"}));
  try {
    for (const Trial& row : read("core_mhz,time_s,energy_j\n" + body))
      RC_ASSERT(row.time.value > 0);
  } catch (const InputError& error) {
    RC_ASSERT(std::string{error.what()}.find(file_.string()) != std::string::npos);
  }
}

}  // namespace
}  // namespace perwatt
