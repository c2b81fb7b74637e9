// The sampler's end of a GpuRelay.

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "job/message_socket.hpp"
#include "sensors/gpu_relay.hpp"
#include "sensors/nvml_library.hpp"

namespace perwatt {
namespace {

class RelayConnection {
 public:
  explicit RelayConnection(const std::string& name) {
    if (!name.empty()) socket_ = connect_to(name);
    if (socket_ && !is_same_user(socket_)) socket_ = {};
  }

  /// Returns null if the rank has ended.
  Message ask(const char* what, std::size_t index = 0) {
    const std::scoped_lock lock{mutex_};
    if (!socket_) return {};
    send_message(socket_, Message::array({what, index}));
    return receive_message(socket_);
  }

 private:
  std::mutex mutex_;
  File socket_;
};

std::optional<double> number_in(const Message& answer, std::size_t place) {
  if (answer.is_null() || answer[place].is_null()) return std::nullopt;
  return answer[place].get<double>();
}

/// Each rank's NVML numbers its own GPUs from 0.
std::string free_gpu_name(const SensorSet& found) {
  for (int number = 0;; ++number) {
    auto name = fmt::format("gpu-{}", number);
    const auto has_it = [&](const Sensor& sensor) { return sensor.info.name == name; };
    if (std::ranges::none_of(found.sensors, has_it) &&
        std::ranges::count(found.absences, name, &Absence::name) == 0)
      return name;
  }
}

void add_relayed_gauges(const std::shared_ptr<RelayConnection>& relay, const Message& gpu,
                        const std::string& name, SensorSet& found) {
  for (const Message& gauge : gpu["gauges"]) {
    const auto read = [relay, index = gauge["index"].get<std::size_t>()] {
      return number_in(relay->ask("gauge", index), 0);
    };
    found.gauges.push_back({name + gauge["suffix"].get<std::string>(), read, gauge["knob"]});
  }
  const auto read = [relay, index = gpu["throttle"].get<std::size_t>()] {
    const Message reasons = relay->ask("throttle", index);
    return reasons.is_null() ? std::vector<std::string>{} : reasons.get<std::vector<std::string>>();
  };
  found.throttles.push_back({name, read});
}

void add_relayed_gpu(const std::shared_ptr<RelayConnection>& relay, const Message& gpu,
                     SensorSet& found) {
  // The cgroups of ranks may overlap.
  for (Sensor& known : found.sensors) {
    if (known.info.device_id != gpu["device_id"].get<std::string>()) continue;
    known.info.excluded_because.clear();
    return;
  }
  const long package = gpu["package"];
  const SensorInfo info{.name = free_gpu_name(found),
                        .part = gpu["is_module"].get<bool>() ? Part::module : Part::gpu,
                        .device_id = gpu["device_id"],
                        .package = package < 0 ? std::nullopt : std::optional{package},
                        .update_period = {gpu["update_period_s"]},
                        .shared = gpu["shared"]};
  const auto read = [relay, index = gpu["index"].get<std::size_t>()] {
    const Message answer = relay->ask("sensor", index);
    Reading reading;
    if (const auto joules = number_in(answer, 0)) reading.counter = Joules{*joules};
    if (const auto watts = number_in(answer, 1)) reading.power = Watts{*watts};
    return reading;
  };
  found.sensors.push_back({info, read});
  add_relayed_gauges(relay, gpu, info.name, found);
}

}  // namespace

void add_relayed_gpus(const ProbeContext& context) {
  const Job& job = context.host.job();
  std::set<std::pair<std::set<std::string>, std::map<std::string, std::string>>> asked;
  for (const RankResources& rank : job.rank_resources) {
    if (!nvml::has_hidden_gpus(rank, job)) continue;
    if (!asked.emplace(rank.gpu_files, rank.gpu_variables).second) continue;
    const auto lack = [&](const std::string& reason, const std::string& remedy) {
      const auto name = fmt::format("hidden-gpu-{}", asked.size());
      context.found.absences.push_back(
          {name,
           {"Only another rank can open one of the GPUs. " + reason, remedy},
           Part::gpu,
           name});
    };
    const auto relay = std::make_shared<RelayConnection>(rank.gpu_relay);
    const Message list = relay->ask("list");
    if (list.is_null()) {
      lack("That rank does not answer.",
           "Give the GPUs to the step as a whole, as with srun --gpu-bind=none.");
      continue;
    }
    for (const Message& gpu : list["gpus"]) add_relayed_gpu(relay, gpu, context.found);
    for (const Message& why : list["missing"]) lack(why[0], why[1]);
  }
}

}  // namespace perwatt
