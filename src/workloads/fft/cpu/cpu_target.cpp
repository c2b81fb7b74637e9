#include <fmt/format.h>

#include <deque>

#include "backends/cpu/fma_peak.hpp"
#include "backends/cpu/thread_pool.hpp"
#include "core/parse.hpp"
#include "workloads/fft/cpu/cpu_pass.hpp"
#include "workloads/fft/factors.hpp"

namespace perwatt::fft {
namespace {

/// A pass works in its thread's scratch memory, so that a workspace need not exceed the data.
constexpr Index most_scratch_bytes = 560 << 10;
static_assert(most_scratch_bytes <= cpu::thread_scratch_bytes);
/// Grouped passes work through this much at a time, which fits well within L2.
constexpr Index chunk_bytes = 64 << 10;

/// Passes that follow each other through the indices of an outermost loop, so that the later ones
/// find the data in the cache. One pass alone has no chunk.
struct PassGroup {
  std::size_t first, end;
  Index chunk = 0;
};

/// Each buffer must be cut up in one way only, or a thread could overwrite another's part.
bool can_join(std::span<const Pass> passes, int threads) {
  const Loop& outer = passes[0].loops.back();
  std::array<Index, buffer_count> offsets{};
  const auto agrees = [&](Buffer buffer, Index offset) {
    const Index before = std::exchange(offsets[static_cast<int>(buffer)], offset);
    return before == 0 || before == offset;
  };
  const bool shares_evenly = outer.count % threads == 0 || outer.count >= Index{8} * threads;
  return outer.dimension >= 0 && shares_evenly &&
         std::ranges::all_of(passes, [&](const Pass& pass) {
           const Loop& own = pass.loops.back();
           return own.dimension == outer.dimension && own.count == outer.count &&
                  agrees(pass.in.buffer, own.in.offset) && agrees(pass.out.buffer, own.out.offset);
         });
}

std::vector<PassGroup> groups_of(const Program& program, int threads) {
  const std::span passes{program.passes};
  std::vector<PassGroup> groups;
  for (std::size_t first = 0; first < passes.size(); first = groups.back().end) {
    PassGroup& group = groups.emplace_back(PassGroup{first, first + 1});
    while (group.end < passes.size() &&
           can_join(passes.subspan(first, group.end + 1 - first), threads))
      ++group.end;
    if (group.end == first + 1) continue;
    const Pass& pass = passes[first];
    group.chunk = std::max(chunk_bytes / (pass.transforms() / pass.loops.back().count * pass.n *
                                          (program.is_fp32 ? 8 : 16)),
                           Index{1});
    for (const Pass& member : passes.subspan(first, group.end - first)) {
      if (member.loops.size() == 1 && member.shape.lanes > 0)
        group.chunk = round_up(group.chunk, member.shape.lanes);
    }
  }
  return groups;
}

template <class Real>
class CpuExecutable final : public Executable {
 public:
  CpuExecutable(const Program& program, const cpu::ThreadPool& pool,
                std::atomic<bool>& has_lacked_threads)
      : program_(program),
        pool_(pool),
        has_lacked_threads_(has_lacked_threads),
        groups_(groups_of(program, program.uses_threads ? pool.size() : 1)) {
    for (const Pass& pass : program.passes) passes_.emplace_back(simd_, pass);
    // Threads and their scratch memory are made now, so that `run` need not allocate.
    pool_.reserve(program.uses_threads).run([](int /*worker*/) {
      std::ignore = cpu::thread_scratch();
    });
  }

  void run(const void* input, void* output, void* workspace, void* /*stream*/) const override {
    cpu::Team threads = pool_.reserve(program_.uses_threads);
    if (program_.uses_threads && threads.size() < pool_.size()) has_lacked_threads_ = true;
    threads.run([&](int worker) {
      const int workers = threads.size();
      auto* scratch = reinterpret_cast<Real*>(cpu::thread_scratch());
      const auto run_pass = [&](std::size_t p, Range outer, Index part, Index parts) {
        const Pass& pass = program_.passes[p];
        passes_[p].run(
            static_cast<Real*>(program_.start_of(pass.in.buffer, input, output, workspace)),
            static_cast<Real*>(program_.start_of(pass.out.buffer, input, output, workspace)), outer,
            part, parts, scratch);
      };
      for (const auto [first, end, chunk] : groups_) {
        if (first > 0) threads.barrier();
        const Range all{0, program_.passes[first].loops.back().count},
            own = all.part(worker, workers);
        if (chunk == 0) run_pass(first, all, worker, workers);
        for (Index begin = own.begin; chunk > 0 && begin < own.end; begin += chunk) {
          for (std::size_t p = first; p < end; ++p)
            run_pass(p, {begin, std::min(begin + chunk, own.end)}, 0, 1);
        }
      }
    });
  }

 private:
  Program program_;
  mutable cpu::ThreadPool pool_;
  std::atomic<bool>& has_lacked_threads_;
  std::vector<PassGroup> groups_;
  SimdKernels<Real> simd_ = simd_kernels<Real>();
  std::deque<CpuPass<Real>> passes_;
};

template <class Real>
std::vector<Shape> cpu_shapes(const Pass& pass) {
  if (pass.is_real_pass) return {{}};
  const SimdKernels<Real> simd = simd_kernels<Real>();
  const bool is_across = pass.runs_across(false) || pass.runs_across(true);
  // Rows are fastest one at a time, and columns in groups that fill a few cache lines.
  const auto line = static_cast<int>(32 / sizeof(Real)), vector = static_cast<int>(simd.lanes);
  std::vector widths = is_across ? std::vector{4 * line, 2 * line, 8 * line, line, 16 * line, 0}
                                 : std::vector{0, line, 2 * line, 4 * line};
  if (vector < line) widths.push_back(vector);
  std::vector<Shape> shapes;
  for (const int lanes : widths) {
    if (lanes > line && lanes >= 2 * pass.loops[0].count) continue;
    for (const auto& radices : radix_orders(pass.n, unrolled_radices, 14)) {
      const Shape shape{radices, lanes};
      if (lanes == 0 &&
          (pass.twiddle_length > 0 || !RowTransform<Real>::can_do(simd, pass.n, radices)))
        continue;
      if (CpuPass<Real>::scratch_reals(pass, shape, simd.lanes) * Index{sizeof(Real)} >
          most_scratch_bytes)
        continue;
      const bool has_next = lanes == 0 ? pass.loops[0].count > 1 : pass.lane_stride(false) == 2;
      for (const bool prefetches : {true, false}) {
        if (prefetches && !has_next) continue;
        shapes.push_back({.radices = radices, .lanes = lanes, .prefetches = prefetches});
        if (lanes > 0 && pass.in.is_plain && has_next)
          shapes.push_back(
              {.radices = radices, .lanes = lanes, .padding = 1, .prefetches = prefetches});
      }
    }
  }
  return shapes;
}

class CpuTarget final : public Target {
 public:
  CpuTarget(int threads, double free_bytes) : Target(host_memory(free_bytes)), pool_(threads) {}

  [[nodiscard]] std::string identity() const override {
    const auto model = read_field("/proc/cpuinfo", "model name"),
               part = read_field("/proc/cpuinfo", "CPU part");
    return fmt::format("cpu{}, {}, {} threads", model.value_or(part.value_or("")),
                       cpu::simd_target(), threads());
  }
  [[nodiscard]] int threads() const override { return pool_.size(); }
  [[nodiscard]] bool has_lacked_threads() const override { return has_lacked_threads_; }
  [[nodiscard]] Limits limits(bool is_fp32) const override {
    return {largest_cpu_radix, is_fp32 ? 32768 : 16384, 4096};
  }
  [[nodiscard]] std::vector<Shape> shapes(const Pass& pass, bool is_fp32) const override {
    return is_fp32 ? cpu_shapes<float>(pass) : cpu_shapes<double>(pass);
  }
  [[nodiscard]] std::string describe(const Shape& shape) const override {
    return fmt::format(
        "{}{}{}", shape.lanes == 0 ? "one at a time" : fmt::format("{} side by side", shape.lanes),
        shape.padding > 0 ? ", copied first" : "", shape.prefetches ? ", prefetched" : "");
  }

  std::unique_ptr<Executable> build(const Program& program) override {
    if (program.is_fp32)
      return std::make_unique<CpuExecutable<float>>(program, pool_, has_lacked_threads_);
    return std::make_unique<CpuExecutable<double>>(program, pool_, has_lacked_threads_);
  }

 private:
  cpu::ThreadPool pool_;
  std::atomic<bool> has_lacked_threads_ = false;
};

}  // namespace

std::shared_ptr<Target> make_cpu_target(int threads, double free_bytes) {
  return std::make_shared<CpuTarget>(threads, free_bytes);
}

}  // namespace perwatt::fft
