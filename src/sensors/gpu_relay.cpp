#include "sensors/gpu_relay.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <random>
#include <vector>

#include "core/registry.hpp"
#include "job/message_socket.hpp"

namespace perwatt {
namespace {

SensorSet own_nvidia_gpus(const Host& host) {
  SensorSet set;
  Registration<SensorSource>::find("nvml")->probe({host, OtherJobs{host}, {}, set});
  return set;
}

Message describe_gpu(const SensorSet& set, std::size_t index) {
  const SensorInfo& info = set.sensors[index].info;
  Message gauges = Message::array();
  for (std::size_t i = 0; i < set.gauges.size(); ++i) {
    const Gauge& gauge = set.gauges[i];
    if (!gauge.name.starts_with(info.name + "_")) continue;
    gauges.push_back(
        {{"index", i}, {"suffix", gauge.name.substr(info.name.size())}, {"knob", gauge.knob}});
  }
  const auto throttle = std::ranges::find(set.throttles, info.name, &ThrottleGauge::device);
  return {{"index", index},
          {"is_module", info.part == Part::module},
          {"device_id", info.device_id},
          {"package", info.package.value_or(-1)},
          {"update_period_s", info.update_period.value},
          {"shared", info.shared},
          {"gauges", gauges},
          {"throttle", throttle - set.throttles.begin()}};
}

Message list_gpus(const SensorSet& set) {
  Message list{{"gpus", Message::array()}, {"missing", Message::array()}};
  for (std::size_t i = 0; i < set.sensors.size(); ++i) {
    if (set.sensors[i].info.excluded_because.empty()) list["gpus"].push_back(describe_gpu(set, i));
  }
  // This rank has a GPU's device file, so if NVML shows none, one is missing whatever the reason.
  for (const Absence& absence : set.absences) {
    if (absence.part || set.sensors.empty())
      list["missing"].push_back(Message::array({absence.why.reason, absence.why.remedy}));
  }
  return list;
}

Message answer_request(const Message& request, const SensorSet& set) {
  if (request[0] == "list") return list_gpus(set);
  const std::size_t index = request[1];
  if (request[0] == "throttle") return set.throttles.at(index).read();
  if (request[0] == "gauge") {
    const auto value = set.gauges.at(index).read();
    return Message::array({value ? Message(*value) : Message()});
  }
  const Reading reading = set.sensors.at(index).read();
  return Message::array({reading.counter ? Message(reading.counter->value) : Message(),
                         reading.power ? Message(reading.power->value) : Message()});
}

}  // namespace

GpuRelay::GpuRelay(const Host& host)
    : host_(host), resources_(RankResources::of_this_process(host.path("/"))) {
  const auto is_nvidias = [](const std::string& file) { return file.starts_with("/dev/nvidia"); };
  if (std::ranges::none_of(resources_.gpu_files, is_nvidias)) return;
  std::random_device random;
  const auto name = fmt::format("perwatt-gpus-{:x}-{:x}", random(), random());
  listener_ = listen_at(name);
  if (!listener_) return;
  resources_.gpu_relay = name;
  // The thread inherits the mask. The job's signals are for the main thread to pass on.
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  server_ = std::jthread{[this](const std::stop_token& stop) { serve(stop); }};
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void GpuRelay::serve(const std::stop_token& stop) {
  const SocketPoller poller{stop};
  std::optional<SensorSet> gpus;
  std::vector<File> readers;
  while (!stop.stop_requested()) {
    std::vector sockets{listener_.descriptor()};
    for (const File& reader : readers) sockets.push_back(reader.descriptor());
    const auto is_ready = poller.wait(sockets);
    for (std::size_t i = 0; i < readers.size(); ++i) {
      if (!is_ready[i + 1]) continue;
      try {
        const Message request = receive_message(readers[i]);
        if (!gpus) gpus = own_nvidia_gpus(host_.with_job({{resources_}}));
        if (request.is_null()) {
          readers[i] = {};
        } else {
          send_message(readers[i], answer_request(request, *gpus));
        }
      } catch (const std::exception&) {
        readers[i] = {};  // The reader loses this GPU, and this rank's command goes on.
      }
    }
    if (is_ready[0]) readers.push_back(accept_same_user(listener_));
    std::erase_if(readers, [](const File& reader) { return !reader; });
    readers_ = readers.size();
    readers_.notify_all();
  }
}

void GpuRelay::await_last_reader() const {
  for (std::size_t count = readers_; count > 0; count = readers_) readers_.wait(count);
}

}  // namespace perwatt
