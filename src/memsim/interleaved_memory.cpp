#include "memsim/interleaved_memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "memsim/activity.hpp"
#include "perwatt/errors.hpp"

namespace perwatt::memsim {
namespace {

Device one_channel_of(Device device) {
  device.channels = 1;
  return device;
}

Index bursts_per_channel(const Module& module, const ModuleLayout& layout) {
  const Index bursts = layout.vector_bursts() + layout.index_bursts();
  return round_up(divide_up(bursts, module.channels), module.interleave);
}

}  // namespace

void check_capacity(const Module& module, Index vector_size, Index indices) {
  const Device& device = module.device;
  if (device.burst_bytes() < module.value_bytes || device.burst_bytes() > max_burst_bytes) {
    throw InputError(fmt::format(
        "A burst of {} on {} pins has {} bytes, but must have {} to {}. Choose another --width.",
        device.name, device.bus_bits, device.burst_bytes(), module.value_bytes, max_burst_bytes));
  }
  const Index needed = bursts_per_channel(module, {module, vector_size, indices});
  if (needed * device.burst_bytes() > device.channel_bytes()) {
    throw InputError(fmt::format(
        "The vector and the indices need {} KiB of each channel, but {} pins of {} hold {} KiB. "
        "Use more channels, or a smaller matrix.",
        divide_up(needed * device.burst_bytes(), 1024), device.bus_bits, device.name,
        device.channel_bytes() >> 10));
  }
}

InterleavedMemory::InterleavedMemory(const Module& module, const ModuleLayout& layout)
    : module_(module),
      map_(one_channel_of(module.device)),
      channel_bursts_(bursts_per_channel(module, layout)),
      cells_(channel_bursts_ * module.channels, module.device.burst_bytes()),
      staged_(0, module.device.burst_bytes()) {
  for (int index = 0; index < module.channels; ++index) {
    channels_.emplace_back(
        module.device, [this, index](const IssuedCommand& issued) { move_data(index, issued); });
  }
}

InterleavedMemory::Place InterleavedMemory::place_of(Index burst) const {
  const Index piece = burst / module_.interleave;
  return {static_cast<int>(piece % module_.channels),
          piece / module_.channels * module_.interleave + burst % module_.interleave};
}

Cycle InterleavedMemory::offer(Place place, Fetch* fetch, Cycle now) {
  const Address address = place.burst * module_.device.burst_bytes();
  const Request request{address, map_.locate(address), fetch == nullptr, fetch};
  const Cycle accepted = channels_[place.channel].offer(request, now);
  stalled_ += accepted - now;
  return accepted;
}

Cycle InterleavedMemory::read(Index burst, Fetch& fetch, Cycle now) {
  const Place place = place_of(burst);
  fetch.channel = place.channel;
  fetch.arrival = never;
  return offer(place, &fetch, now);
}

Cycle InterleavedMemory::write(Index burst, std::span<const Word> data, WordMask mask, Cycle now) {
  if (staged_masks_.empty()) {
    staged_masks_.resize(channel_bursts_ * module_.channels);
    staged_ = {std::ssize(staged_masks_), module_.device.burst_bytes()};
  }
  const Place place = place_of(burst);
  const Cycle accepted = offer(place, nullptr, now);
  copy_masked(data, mask, staged_[cell_of(place)]);
  staged_masks_[cell_of(place)] |= mask;
  return accepted;
}

void InterleavedMemory::move_data(int channel, const IssuedCommand& issued) {
  const auto burst = static_cast<Index>(issued.request->address / module_.device.burst_bytes());
  const Index cell = cell_of({channel, burst});
  if (issued.request->is_write) {
    copy_masked(staged_[cell], std::exchange(staged_masks_[cell], 0), cells_[cell]);
    return;
  }
  auto& fetch = *static_cast<Fetch*>(issued.request->owner);
  std::ranges::copy(cells_[cell], fetch.data.begin());
  fetch.arrival = issued.cycle + module_.device.timings.read_delay();
}

Cycle InterleavedMemory::await(const Fetch& fetch) {
  while (fetch.arrival == never) channels_[fetch.channel].step();
  return fetch.arrival;
}

bool InterleavedMemory::has_arrived(const Fetch& fetch, Cycle now) {
  if (fetch.arrival == never) channels_[fetch.channel].run_until(now);
  return fetch.arrival <= now;
}

Cycle InterleavedMemory::drain(Cycle now) {
  Cycle last = now;
  for (Channel& channel : channels_) {
    channel.run_until(now);
    channel.finish(true);
    last = std::max(last, channel.last_write());
  }
  return last;
}

DramActivity InterleavedMemory::activity_until(Cycle end) {
  DramActivity sum;
  for (Channel& channel : channels_) {
    channel.run_until(end);
    sum += channel.activity();
  }
  return sum;
}

}  // namespace perwatt::memsim
