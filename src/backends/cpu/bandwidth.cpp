#include "backends/cpu/bandwidth.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "backends/cpu/barrier.hpp"
#include "backends/cpu/huge_buffer.hpp"
#include "core/statistics.hpp"

namespace perwatt::cpu {
namespace {

/// A word of each line is enough to fetch it.
template <Index streams>
void read_lines(const volatile std::uint64_t* words, Index count) {
  constexpr Index line = 8;
  // Not a power of two apart, which would put all streams in one set of the cache.
  const Index length = count / streams - 1000;
  for (Index at = 0; at < length; at += line) {
    for (Index stream = 0; stream < streams; ++stream)
      static_cast<void>(+words[stream * length + at]);
  }
}

/// Which number of streams keeps the most lines in flight depends on the CPU.
constexpr std::array readers{read_lines<1>, read_lines<2>, read_lines<4>, read_lines<8>};
constexpr int passes = 5;

}  // namespace

double measure_bandwidth(Team& team) {
  // It is the sum over the threads that must exceed the cache, however many of them there are.
  const Index cache = team.caches().level3 * team.size();
  const Index bytes = std::clamp(8 * cache, Index{64} << 20, Index{4} << 30);
  const Index count = std::max(bytes / team.size(), Index{1} << 20) / 8;
  Barrier barrier{team.patience()};
  Seconds start;
  std::vector times(readers.size(), std::vector<double>(passes));
  const HugeBuffer<std::uint64_t> words{count * team.size()};
  team.run([&](int worker) {
    std::fill_n(words.data() + worker * count, count, 1);
    for (int pass = 0; pass < passes; ++pass) {
      for (std::size_t way = 0; way < readers.size(); ++way) {
        barrier.arrive_and_wait(team.size(), [&] { start = now(); });
        readers[way](words.data() + worker * count, count);
        barrier.arrive_and_wait(team.size(), [&] { times[way][pass] = (now() - start).value; });
      }
    }
  });
  double least = HUGE_VAL;
  for (const auto& some : times) least = std::min(least, median(some));
  return 8.0 * static_cast<double>(count * team.size()) / least;
}

}  // namespace perwatt::cpu
