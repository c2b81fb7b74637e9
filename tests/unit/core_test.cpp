#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cstdio>
#include <random>

#include "core/cpu_set.hpp"
#include "core/parse.hpp"
#include "core/statistics.hpp"
#include "core/text.hpp"

namespace perwatt {
namespace {

TEST(Parse, FrequenciesAsPeopleTypeThem) {
  for (const char* text : {"2.1GHz", "2.1 ghz", " 2100MHz\r\n", "2100000kHz", "2.1e9Hz"}) {
    EXPECT_EQ(parse_frequency(text), Hertz{2.1e9}) << text;
  }
  for (const char* text : {"", "2100", "GHz", "2,1GHz", "2.1G", "nanGHz", "infHz", "1GHz2"}) {
    EXPECT_EQ(parse_frequency(text), std::nullopt) << text;
  }
}

RC_GTEST_PROP(Parse, IntegersRoundTripAndRefuseTrailingText, (std::int64_t value)) {
  RC_ASSERT(parse_integer(std::to_string(value) + "\n") == value);
  RC_ASSERT(!parse_integer(std::to_string(value) + "x"));
}

RC_GTEST_PROP(Parse, AnyTextIsSafe, (const std::string& text)) {
  RC_ASSERT(std::isfinite(parse_number(text).value_or(0)));
  RC_ASSERT(!parse_frequency(text + "!") && !parse_percentage(text + "!"));
  RC_ASSERT(parse_cpu_set(text + "!").empty());
}

RC_GTEST_PROP(CpuSet, RoundTrips, ()) {
  const auto cpus = *rc::gen::container<CpuSet>(rc::gen::inRange(0, 300));
  RC_ASSERT(parse_cpu_set(format_cpu_set(cpus)) == cpus);
}

TEST(CpuSet, ReadsBothSpellingsAndRefusesHugeRanges) {
  EXPECT_EQ(parse_cpu_set("0-2,8\n"), (CpuSet{0, 1, 2, 8}));
  EXPECT_EQ(parse_cpu_set("0 1 2 8 "), (CpuSet{0, 1, 2, 8}));
  EXPECT_EQ(parse_cpu_set("0-99999999999"), CpuSet{});
}

RC_GTEST_PROP(ShellWords, TheShellReadsThemBack, (std::string word)) {
  std::erase(word, '\0');
  FILE* shell = ::popen(shell_words({"printf", "%s", word}).c_str(), "r");
  std::string echoed(word.size() + 1, '\0');
  echoed.resize(std::fread(echoed.data(), 1, echoed.size(), shell));
  ::pclose(shell);
  RC_ASSERT(echoed == word);
}

TEST(Statistics, MeanIntervalMatchesTheTables) {
  const std::vector<double> samples{1, 2, 3, 4, 5};
  const auto interval = mean_interval(samples);
  EXPECT_NEAR(interval->high - 3, 2.776445 * std::sqrt(0.5), 1e-5);
  EXPECT_FALSE(mean_interval(std::span{samples}.first(1)));
  EXPECT_EQ(median({4, 1, 3, 2}), 2.5);
}

TEST(Statistics, RatioIntervalCoversTheTruthNineteenTimesInTwenty) {
  std::mt19937 random{1};
  std::lognormal_distribution noise{0.0, 0.05};
  int covered = 0;
  for (int attempt = 0; attempt < 2000; ++attempt) {
    const auto interval = ratio_interval({2 * noise(random), 2 * noise(random), 2 * noise(random)},
                                         {noise(random), noise(random), noise(random)});
    covered += interval.low < 2 && 2 < interval.high ? 1 : 0;
  }
  EXPECT_NEAR(covered, 1900, 35);
}

}  // namespace
}  // namespace perwatt
