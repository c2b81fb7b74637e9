#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "core/text.hpp"
#include "job/hostlist.hpp"
#include "job/placement.hpp"

namespace perwatt {
namespace {

using testing::ElementsAre;

TEST(Hostlist, ExpandsRangesWithTheirWidth) {
  EXPECT_THAT(expand_hostlist("n[08-10,7],gpu5"), ElementsAre("n08", "n09", "n10", "n7", "gpu5"));
  EXPECT_THAT(expand_hostlist("r[1-2]n[3,4]-ib"),
              ElementsAre("r1n3-ib", "r1n4-ib", "r2n3-ib", "r2n4-ib"));
  for (const char* bad : {"", "n[1", "n[3-1]", "n[a]", "n[0-9999999999]", "n[0-9999]x[0-9999]"})
    EXPECT_THAT(expand_hostlist(bad), testing::IsEmpty()) << bad;
}

RC_GTEST_PROP(Hostlist, HasEveryNumberOfARange, ()) {
  const int first = *rc::gen::inRange(0, 2000);
  const int count = *rc::gen::inRange(1, 50);
  const auto hosts = expand_hostlist(fmt::format("nid[{:05}-{:05}]", first, first + count - 1));
  RC_ASSERT(std::ssize(hosts) == count);
  RC_ASSERT(hosts.back() == fmt::format("nid{:05}", first + count - 1));
}

TEST(Hostlist, CountsAreRepeatedAsSlurmWritesThem) {
  EXPECT_EQ(count_for_node("4(x2),3", 1), 4);
  EXPECT_EQ(count_for_node("4(x2),3", 2), 3);
  EXPECT_EQ(count_for_node("4(x2),3", 3), std::nullopt);
}

TEST(WorkPlacement, FollowsTheHostsThatALauncherNames) {
  const Host host{std::nullopt, true};
  const auto placement = [&](const std::string& line) {
    const WorkPlacement found =
        placement_of_command(split(replaced(line, "HERE", host.node_name()), ' '), host);
    return std::pair{found.nodes, found.includes_this_host};
  };
  EXPECT_EQ(placement("mpirun -n 4 ./app --host a,b"), std::pair(1, true));
  EXPECT_EQ(placement("mpirun --mca btl tcp --host HERE:2,far:2 ./app"), std::pair(2, true));
  EXPECT_EQ(placement("env A=1 mpiexec.hydra -hosts far,farther ./app"), std::pair(2, false));
  EXPECT_EQ(placement("srun -wfar[1-3] ./app"), std::pair(3, false));
  EXPECT_EQ(placement("ssh far ./app"), std::pair(1, false));
  EXPECT_EQ(placement("grep srun -N4 job.sh"), std::pair(1, true));
}

RC_GTEST_PROP(WorkPlacement, TakesAnyText, ()) {
  const auto word = rc::gen::element<std::string>("srun ", "mpirun ", "flux run ", "-N", "-w", "-n",
                                                  "--host", "=", " ", ";", "[", "]", "-", ",", "7",
                                                  "0", "(x", ")", "--mca ");
  const std::string text = join(*rc::gen::container<std::vector<std::string>>(word), "");
  RC_ASSERT(placement_of_command({text}, Host{std::nullopt, true}).nodes >= 1);
  RC_ASSERT(expand_hostlist(text).size() <= 1'000'000U);
  std::ignore = count_for_node(text, 3);
}

}  // namespace
}  // namespace perwatt
