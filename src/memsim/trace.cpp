#include "memsim/trace.hpp"

#include <algorithm>

#include "memsim/activity.hpp"

namespace perwatt::memsim {
namespace {

std::vector<Channel> logging_channels(const Device& device, CommandLog* log) {
  std::vector<Channel> channels;
  for (int index = 0; index < device.channels; ++index) {
    Channel::Listener listener;
    if (log != nullptr) listener = [=](const IssuedCommand& issued) { log->issued(index, issued); };
    channels.emplace_back(device, listener, Channel::Events::everything);
  }
  return channels;
}

/// Returns the cycle of the last completion, up to which all channels have then run.
Cycle finish_all(std::vector<Channel>& channels, Cycle last_offer, bool drains_writes) {
  Cycle last = 0;
  for (Channel& channel : channels) {
    channel.run_until(last_offer);
    channel.finish(drains_writes);
    last = std::max({last, channel.last_completion(), drains_writes ? channel.last_write() : 0});
  }
  for (Channel& channel : channels) channel.run_until(last + 1);
  return last;
}

}  // namespace

MemsimTrace simulate_trace(const std::function<std::optional<TraceEntry>()>& next,
                           const Device& device, const TraceOptions& options) {
  const int limit = options.offered_per_cycle > 0 ? options.offered_per_cycle : device.channels;
  const AddressMap map{device};
  // Channels interact only through the order of offers, so each is simulated when it is needed.
  std::vector<Channel> channels = logging_channels(device, options.log);
  Cycle now = 0;
  int offered = 0;
  while (const auto entry = next()) {
    const Request request{entry->address, map.locate(entry->address), entry->is_write};
    const Cycle soonest = std::max(entry->cycle, offered == limit ? now + 1 : now);
    const Cycle accepted = channels[request.location.channel].offer(request, soonest);
    offered = accepted == now ? offered + 1 : 1;
    now = accepted;
    if (options.log != nullptr) options.log->accepted(now, request);
  }
  MemsimTrace result{.device = device.name,
                     .channels = device.channels,
                     .ranks = device.ranks,
                     .burst_bytes = device.burst_bytes(),
                     .peak_bandwidth = device.peak_bandwidth(),
                     .clock_period = device.clock_period,
                     .drains_writes = options.drains_writes,
                     .cycles = finish_all(channels, now, options.drains_writes)};
  for (const Channel& channel : channels) result.activity += channel.activity();
  result.energy = energy_of(result.activity, device);
  if (options.log != nullptr) options.log->flush();
  return result;
}

}  // namespace perwatt::memsim
