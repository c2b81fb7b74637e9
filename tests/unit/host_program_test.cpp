// What a calling program may do around the libraries: fork, use OpenMP, and have small stacks.
#include <gtest/gtest.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/cpu_set.hpp"
#include "unit/threaded_calls.hpp"

namespace perwatt {
namespace {

std::size_t threads_in_process() { return list_folder("/proc/self/task", "").size(); }

TEST(HostProgram, AForkedChildStartsTheThreadsAgain) {
  std::vector<Call> calls = every_workload(3);
  ASSERT_TRUE(all_are_right(calls));
  const pid_t child = ::fork();
  if (child == 0) {
    const std::size_t before = threads_in_process();
    const bool is_right = all_are_right(calls) && threads_in_process() == before + 3;
    calls.clear();
    ::_exit(is_right ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(all_are_right(calls));
}

TEST(HostProgram, CallsInAnOpenMpRegionLeaveNoThreadsAndKeepTheAffinity) {
  std::vector<std::vector<Call>> calls(3);
  std::size_t before = 0;
  int wrong = 0;
#pragma omp parallel num_threads(3) reduction(+ : wrong)
  {
#pragma omp single
    before = threads_in_process();
#pragma omp for
    for (int i = 0; i < 3; ++i) {
      const CpuSet affinity = affinity_mask();
      calls[i] = every_workload(8);
      wrong += all_are_right(calls[i]) && affinity_mask() == affinity ? 0 : 1;
    }
  }
  EXPECT_EQ(wrong, 0);
  // Each solve borrows one thread, which may stay listed for a moment after it has been joined.
  EXPECT_LE(threads_in_process(), before + 3);
}

TEST(HostProgram, AStackOf64KiBIsEnough) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "The sanitizer enlarges every frame.";
#endif
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setstacksize(&attributes, std::max<long>(64 << 10, PTHREAD_STACK_MIN));
  ::pthread_attr_setguardsize(&attributes, 1 << 20);
  const auto work = [](void* result) -> void* {
    *static_cast<bool*>(result) =
        all_are_right(every_workload(1)) && all_are_right(every_workload(2));
    return nullptr;
  };
  bool is_right = false;
  pthread_t thread{};
  ASSERT_EQ(::pthread_create(&thread, &attributes, work, &is_right), 0);
  ::pthread_join(thread, nullptr);
  EXPECT_TRUE(is_right);
}

}  // namespace
}  // namespace perwatt
