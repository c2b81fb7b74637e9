#include <algorithm>
#include <cmath>
#include <utility>

#include "memsim/engine.hpp"

namespace perwatt::memsim {
namespace {

class Scatterer : Engine {
 public:
  Scatterer(const Module& given, std::span<const std::int32_t> indices, Index size)
      : Engine(given, size, indices),
        size_(size),
        slot_free_(given.window),
        outgoing_(1, given.device.burst_bytes()) {}

  Transfer run(std::span<const double> stream) {
    double arrival = 0;
    for (std::size_t position = 0; position < stream.size(); ++position) {
      Cycle& slot_free = slot_free_[position % slot_free_.size()];
      arrival = std::max(arrival, static_cast<double>(slot_free)) + link_time_per_value;
      now = std::max(now, static_cast<Cycle>(std::ceil(arrival)));
      store(next_index(), stream[position]);
      slot_free = now + 1;
    }
    for (auto& line : cache.lines()) write_back(line);
    const Cycle end = memory.drain(now);
    for (Index i = 0; i < size_; ++i)
      result.values.push_back(value_in(layout.words_of(i, memory.cells(layout.burst_of(i)))));
    return finish(static_cast<double>(end));
  }

 private:
  /// Writes are masked, so nothing needs to be read first.
  void store(Index element, double value) {
    const Index burst = layout.burst_of(element);
    if (!cache.exists()) {
      put_value(value, layout.words_of(element, outgoing_[0]));
      write(burst, outgoing_[0], layout.mask_of(element));
      return;
    }
    BurstCache::Line* line = cache.find(burst);
    if (line != nullptr) {
      ++result.cache_hits;
    } else {
      line = &cache.victim(burst);
      write_back(*line);
    }
    cache.use(*line, burst);
    put_value(value, layout.words_of(element, cache.data(*line)));
    line->dirty |= layout.mask_of(element);
  }

  void write_back(BurstCache::Line& line) {
    if (line.dirty != 0) write(line.burst, cache.data(line), std::exchange(line.dirty, 0));
  }

  void write(Index burst, std::span<const Word> data, WordMask mask) {
    now = memory.write(burst, data, mask, now);
  }

  Index size_;
  std::vector<Cycle> slot_free_;
  BurstArray outgoing_;
};

}  // namespace

Transfer scatter(const Module& module, std::span<const double> stream,
                 std::span<const std::int32_t> indices, Index size) {
  Transfer transfer = Scatterer{module, indices, size}.run(stream);
  transfer.merged = transfer.activity.writes - transfer.activity.write_commands;
  return transfer;
}

}  // namespace perwatt::memsim
