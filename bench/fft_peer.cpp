// bench_fft_peer FFTW-INTERFACE-LIBRARY... -- SIZE BATCH single|double complex|real THREADS
// Plans a forward transform, out of place, with FFTW_MEASURE; or, for the library "perwatt", with
// ours. Then for each line of its input it prints the median seconds of an execution, and the
// error. Every library gets the same arrays, on huge pages, and the same loop.
#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "core/text.hpp"
#include "turns.hpp"
#include "workloads/fft/test_signal.hpp"

namespace {

using namespace perwatt;

template <class Signature>
Signature* fftw(bool is_single, const char* name) {
  void* function =
      ::dlsym(RTLD_DEFAULT, fmt::format("fftw{}_{}", is_single ? "f" : "", name).c_str());
  if (function == nullptr) throw Error(fmt::format("The library has no {}.", name));
  return reinterpret_cast<Signature*>(function);
}

std::function<void()> planned_by_fftw(const fft::Transform& transform, int threads, void* in,
                                      void* out) {
  const bool is_single = transform.precision == fft::Precision::fp32,
             is_real = transform.domain == fft::Domain::real;
  const std::vector<int> size{transform.size.begin(), transform.size.end()};
  const auto points = static_cast<int>(problem_of(transform).points()),
             rank = static_cast<int>(size.size());
  const auto batch = static_cast<int>(transform.batch);
  fftw<int()>(is_single, "init_threads")();
  fftw<void(int)>(is_single, "plan_with_nthreads")(threads);
  // Measuring takes minutes in all, and its outcome is the same when it is read back.
  const std::string wisdom = fmt::format(
      "{}-{}-{}", environment_variable("BENCH_WISDOM").value_or("/dev/null/"), is_single, threads);
  const auto remember = [&](const char* name) {
    if (::dlsym(RTLD_DEFAULT, "MKL_Get_Version") == nullptr)
      fftw<int(const char*)>(is_single, name)(wisdom.c_str());
  };
  remember("import_wisdom_from_filename");
  using Many =
      void*(int, const int*, int, void*, void*, int, int, void*, void*, int, int, int, unsigned);
  // Forward is -1 and FFTW_MEASURE 0. The real call takes no sign, so its flags come in that place.
  void* plan = fftw<Many>(is_single, is_real ? "plan_many_dft_r2c" : "plan_many_dft")(
      rank, size.data(), batch, in, nullptr, 1, points, out, nullptr, 1,
      is_real ? points / size.back() * (size.back() / 2 + 1) : points, is_real ? 0 : -1, 0);
  if (plan == nullptr) throw Error("The library made no plan.");
  remember("export_wisdom_to_filename");
  return [plan, execute = fftw<void(void*)>(is_single, "execute")] { execute(plan); };
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words{argv + 1, argv + argc};
  const auto given = std::ranges::find(words, "--") + 1;
  fft::Transform transform{{},
                           std::stoul(given[1]),
                           given[2] == "single" ? fft::Precision::fp32 : fft::Precision::fp64,
                           given[3] == "real" ? fft::Domain::real : fft::Domain::complex};
  for (const std::string& side : split(given[0], 'x')) transform.size.push_back(std::stoul(side));
  const int threads = std::stoi(given[4]);
  const fft::Problem problem = problem_of(transform);
  const auto cpu = fft::make_cpu_target(1, 0);
  DeviceMemory* memory = &cpu->memory();
  fft::TestSignal test_signal{problem, *cpu};
  const auto input = memory->allocate(problem.array_bytes(false));
  std::function<void()> execute;
  if (words[0] == "perwatt") {
    const std::shared_ptr plan = fft::plan(transform, {.threads = threads, .uses_cache = false});
    execute = [&, plan, work = memory->allocate(static_cast<Index>(plan->workspace_bytes()))] {
      plan->execute(input.get(), test_signal.output(), work.get());
    };
  } else {
    for (const std::string& name : std::span{words.begin(), given - 1}) {
      if (::dlopen(name.c_str(), RTLD_NOW | RTLD_GLOBAL) == nullptr) throw Error(::dlerror());
    }
    execute = planned_by_fftw(transform, threads, input.get(), test_signal.output());
  }
  memory->copy(input.get(), test_signal.input(), {problem.array_bytes(false)});
  bench::take_turns(execute, [&] { return test_signal.error(); });
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
