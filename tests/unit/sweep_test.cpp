#include "results/sweep.hpp"

#include <gtest/gtest.h>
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
      rc::gen::container<std::string>(rc::gen::elementOf(std::string{"a1,;\"'=-@\\|"})));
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
  EXPECT_THROW(read("workload,core_mhz,time_s\n\"a\nb\",1000,2\nc,900,3\nc,800,4\n", "c"),
               InputError);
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
