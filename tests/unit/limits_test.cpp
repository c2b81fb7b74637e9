#include "backends/limits.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

namespace perwatt {
namespace {

TEST(Limits, FindsACpuQuotaOnAnyAncestorInEitherVersionOfCgroups) {
  std::string root = testing::TempDir() + "perwatt-cgroups-XXXXXX";
  ASSERT_NE(::mkdtemp(root.data()), nullptr);
  const auto has_quota_after = [&](const Path& file, const char* text) {
    create_directories(root / file.parent_path());
    std::ofstream{root / file} << text << '\n';
    return has_cpu_quota(root);
  };
  EXPECT_FALSE(has_quota_after("proc/self/cgroup", "0::/job/step"));
  EXPECT_FALSE(has_quota_after("sys/fs/cgroup/job/step/cpu.max", "max 100000"));
  EXPECT_FALSE(has_quota_after("sys/fs/cgroup/other/cpu.max", "50000 100000"));
  EXPECT_TRUE(has_quota_after("sys/fs/cgroup/job/cpu.max", "50000 100000"));
  EXPECT_FALSE(has_quota_after("proc/self/cgroup", "4:cpuset:/other\n3:cpu,cpuacct:/job"));
  EXPECT_FALSE(has_quota_after("sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "50000"));
  EXPECT_FALSE(has_quota_after("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "-1"));
  EXPECT_TRUE(has_quota_after("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000"));
  remove_all(Path{root});
}

TEST(Limits, AQuotaLowersAPeakToWhatASecondSustains) {
  double work = 0;
  const Burst burst = [&] {
    ++work;
    return 1;
  };
  EXPECT_EQ(within_cpu_quota(1e30, Group{}, burst, false), 1e30);
  EXPECT_EQ(work, 0);
  const Seconds start = now();
  const double rate = within_cpu_quota(1e30, Group{}, burst, true);
  EXPECT_GE(rate, work / (now() - start).value);
  EXPECT_LE(rate, work);
}

}  // namespace
}  // namespace perwatt
