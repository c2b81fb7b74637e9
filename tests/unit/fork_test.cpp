#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <complex>
#include <functional>
#include <numeric>
#include <perwatt/fft.hpp>
#include <perwatt/nbody.hpp>
#include <perwatt/spmv.hpp>

namespace perwatt {
namespace {

/// Whether a forked child finds that `check` holds, and does not hang.
bool holds_in_child(const std::function<bool()>& check) {
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(120);
    ::_exit(check() ? 0 : 1);
  }
  int status = 0;
  return ::waitpid(child, &status, 0) == child && status == 0;
}

TEST(AfterFork, APlanStillTransforms) {
  auto plan =
      fft::plan({.size = {256, 256}}, {.threads = 2, .tuning_seconds = 0, .uses_cache = false});
  std::vector<std::complex<double>> signal(std::size_t{256} * 256), before = signal, after = signal;
  signal[3] = 1;
  std::vector<std::byte> workspace(plan->workspace_bytes());
  plan->execute(signal.data(), before.data(), workspace.data());
  EXPECT_TRUE(holds_in_child([&] {
    plan->execute(signal.data(), after.data(), workspace.data());
    plan.reset();
    return after == before;
  }));
}

TEST(AfterFork, AMatrixStillMultiplies) {
  constexpr std::int32_t n = 200'000;
  std::vector<std::int32_t> starts(n + 1);
  std::iota(starts.begin(), starts.end(), 0);
  const std::vector<double> values(n, 2), x(n, 3);
  auto matrix = spmv::analyse<double>(
      {n, std::span<const std::int32_t>{starts}, std::span{starts}.first(n), values},
      {.threads = 2});
  std::vector<double> y(n);
  EXPECT_TRUE(holds_in_child([&] {
    matrix->multiply(1, x.data(), 0, y.data());
    matrix.reset();
    return y == std::vector<double>(n, 6);
  }));
}

TEST(AfterFork, ASimulationStillAdvances) {
  nbody::State start;
  for (int i = 0; i < 2000; ++i) start.particles.push_back({1e-3, {1.0 * i, 0, 0}});
  auto simulation = nbody::start(start, {.time_step = 0.01, .backend = "cpu", .threads = 2});
  EXPECT_TRUE(holds_in_child([&] {
    simulation->advance(1);
    const bool is_pulled_inward = simulation->state().particles[0].position[0] > 0;
    simulation.reset();
    return is_pulled_inward;
  }));
}

}  // namespace
}  // namespace perwatt
