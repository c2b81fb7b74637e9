#include "gpu_emulation/threads.hpp"

#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <cstdio>
#include <memory>
#include <numeric>
#include <random>
#include <vector>

namespace emulation {

Extent gridDim, blockDim, blockIdx, threadIdx;

namespace {

constexpr unsigned warp_size = 32;
constexpr unsigned most_threads = 1024;
/// With an odd number of cache lines, so that the stacks' tops spread over the cache.
constexpr std::size_t stack_bytes = (32 << 10) + 128;

struct Fiber {
  /// Itself while it waits, and the scheduler while it runs. Empty once it has ended.
  boost::context::fiber other;
  /// It sleeps while `*round` is `awaited`.
  const unsigned* round;
  unsigned awaited;
  alignas(64) char stack[stack_bytes];
};

struct Meeting {
  unsigned arrived = 0;
  unsigned round = 0;
};

struct Warp : Meeting {
  /// Two sets, since a lane may pass its next value before another has fetched the last.
  std::uint64_t passed[2][warp_size]{};
};

Fiber fibers[most_threads];
Warp warps[most_threads / warp_size];
Meeting block;
const std::function<void()>* running = nullptr;
std::minstd_rand turns;

std::vector<unsigned> shuffled(unsigned count) {
  std::vector<unsigned> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, turns);
  return order;
}

void meet(Meeting& meeting, unsigned parties) {
  if (++meeting.arrived == parties) {
    meeting = {0, meeting.round + 1};
    return;
  }
  Fiber& fiber = fibers[threadIdx.x];
  fiber.round = &meeting.round;
  fiber.awaited = meeting.round;
  fiber.other = std::move(fiber.other).resume();
}

struct OwnStack {
  Fiber* fiber;

  [[nodiscard]] boost::context::stack_context allocate() const {
    ASAN_UNPOISON_MEMORY_REGION(fiber->stack, stack_bytes);
    boost::context::stack_context stack;
    stack.size = stack_bytes;
    stack.sp = fiber->stack + stack_bytes;
    return stack;
  }
  static void deallocate(boost::context::stack_context& /*stack*/) {}
};

void prepare(Fiber& fiber) {
  fiber.round = nullptr;
  fiber.other = {std::allocator_arg, OwnStack{&fiber}, [&fiber](boost::context::fiber&& scheduler) {
                   fiber.other = std::move(scheduler);
                   (*running)();
                   return std::move(fiber.other);
                 }};
}

void run_block() {
  const std::vector<unsigned> order = shuffled(blockDim.x);
  for (const unsigned thread : order) prepare(fibers[thread]);
  for (unsigned left = blockDim.x; left > 0;) {
    bool has_moved = false;
    for (const unsigned thread : order) {
      Fiber& fiber = fibers[thread];
      if (!fiber.other || (fiber.round != nullptr && *fiber.round == fiber.awaited)) continue;
      threadIdx = {thread, 0};
      fiber.other = std::move(fiber.other).resume();
      has_moved = true;
      left -= fiber.other ? 0 : 1;
    }
    if (!has_moved) fault("some threads wait at a barrier or shuffle that others never reach");
  }
}

}  // namespace

void run_grid(Extent blocks, Extent threads, const std::function<void()>& kernel) {
  if (blocks.x == 0 || blocks.y == 0 || blocks.y > 65535 || threads.x == 0 ||
      threads.x > most_threads || threads.y != 1)
    fault("a launch has an impossible shape");
  gridDim = blocks;
  blockDim = threads;
  running = &kernel;
  for (const unsigned index : shuffled(blocks.x * blocks.y)) {
    blockIdx = {index % blocks.x, index / blocks.x};
    run_block();
  }
}

void await_block() { meet(block, blockDim.x); }

std::uint64_t shuffle(std::uint64_t bits, int lane) {
  Warp& warp = warps[threadIdx.x / warp_size];
  std::uint64_t* passed = warp.passed[warp.round % 2];
  passed[threadIdx.x % warp_size] = bits;
  meet(warp, warp_size);
  return passed[lane % warp_size];
}

void fault(const char* what) {
  std::fprintf(stderr, "GPU emulation: %s\n", what);
  std::abort();
}

}  // namespace emulation
