#include "controls/helper_messages.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

namespace perwatt::helper {
namespace {

constexpr std::size_t longest_line = 1 << 20;
constexpr Seconds longest_send{10};

/// Returns false if the deadline comes first.
bool await_socket(const File& socket, short event, std::optional<Seconds> deadline) {
  const double left_ms = deadline ? (*deadline - now()).value * 1000 : -1;
  if (deadline && left_ms <= 0) return false;
  pollfd wanted{.fd = socket.descriptor(), .events = event};
  return ::poll(&wanted, 1, static_cast<int>(left_ms)) != 0;
}

bool may_try_again() { return errno == EAGAIN || errno == EINTR; }

Message number_or_null(std::optional<double> number) {
  return number ? Message(*number) : Message();
}

std::optional<double> optional_number(const Message& message) {
  return message.is_null() ? std::nullopt : std::optional{message.get<double>()};
}

Span span_from(const Message& message) { return {message.at(0), message.at(1)}; }

CpuSet cpus_from(const Message& message) { return parse_cpu_set(message.get<std::string>()); }

}  // namespace

bool Connection::send(const Message& message) const {
  const std::string line = message.dump(-1, ' ', false, Message::error_handler_t::replace) + "\n";
  const Seconds deadline = now() + longest_send;
  for (std::string_view rest = line; !rest.empty();) {
    const auto count =
        ::send(socket_.descriptor(), rest.data(), rest.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count >= 0) {
      rest.remove_prefix(count);
    } else if (!may_try_again() || !await_socket(socket_, POLLOUT, deadline)) {
      return false;
    }
  }
  return true;
}

std::optional<std::string> Connection::receive_line(std::optional<Seconds> deadline) {
  while (!is_closed_) {
    if (const auto end = received_.find('\n'); end != std::string::npos) {
      std::string line = received_.substr(0, end);
      received_.erase(0, end + 1);
      return line;
    }
    if (!await_socket(socket_, POLLIN, deadline)) break;
    std::array<char, 1 << 14> buffer;
    const auto count = ::recv(socket_.descriptor(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (count > 0) received_.append(buffer.data(), count);
    is_closed_ = count == 0 || (count < 0 && !may_try_again()) || received_.size() > longest_line;
  }
  return std::nullopt;
}

Message to_message(const Job& job) {
  Message ranks = Message::array();
  for (const RankResources& rank : job.rank_resources)
    ranks.push_back({{"cpus", format_cpu_set(rank.cpus)}, {"gpu_variables", rank.gpu_variables}});
  return {{"ranks", ranks},
          {"allocated_cpus", format_cpu_set(job.allocated_cpus)},
          {"has_whole_node", job.has_whole_node},
          {"is_partial_step", job.is_partial_step},
          {"is_unconfined", job.is_unconfined},
          {"may_share_gpus", job.may_share_gpus}};
}

// Ranks differ only in their GPUs, as far as knobs go, so the first gets the CPUs of all. A long
// list of ranks then takes no more memory than its message.
Job job_from(const Message& message) {
  Job job{.has_whole_node = message.value("has_whole_node", false),
          .allocated_cpus = parse_cpu_set(message.value("allocated_cpus", "")),
          .is_partial_step = message.value("is_partial_step", false),
          .is_unconfined = message.value("is_unconfined", false),
          .may_share_gpus = message.value("may_share_gpus", false)};
  for (const Message& rank : message.at("ranks")) {
    job.rank_resources.push_back({.gpu_variables = rank.value("gpu_variables", Message::object())});
    job.rank_resources.front().cpus.merge(cpus_from(rank.at("cpus")));
  }
  return job;
}

Message to_message(const DeviceControl& device) {
  const auto found = device.read_back();
  return {{"label", device.label},
          {"cpus", format_cpu_set(device.cpus)},
          {"driver", device.driver},
          {"range", {device.range.lowest, device.range.highest}},
          {"steps", device.steps},
          {"found", found ? Message{found->lowest, found->highest} : Message()},
          {"boost_step", number_or_null(device.boost_step)},
          {"highest_with_boost", number_or_null(device.highest_with_boost)},
          {"capped_sensor", device.capped_sensor},
          {"averaging_time", device.averaging_time.value}};
}

DeviceControl device_control_from(const Message& message) {
  DeviceControl device{.label = message.at("label"),
                       .cpus = cpus_from(message.at("cpus")),
                       .driver = message.at("driver"),
                       .range = span_from(message.at("range")),
                       .steps = message.at("steps"),
                       .boost_step = optional_number(message.at("boost_step")),
                       .highest_with_boost = optional_number(message.at("highest_with_boost")),
                       .capped_sensor = message.at("capped_sensor"),
                       .averaging_time = Seconds{message.at("averaging_time").get<double>()}};
  if (const Message& found = message.at("found"); !found.is_null())
    device.read_back = [span = span_from(found)] { return span; };
  return device;
}

Message to_message(const Setting& setting) {
  Message values = Message::object();
  for (const Choice& choice : setting) {
    if (!choice.as_found && choice.number && is_knob(choice.name))
      values[choice.name] = *choice.number;
  }
  return values;
}

Setting setting_from(const Message& message) {
  Setting setting;
  for (const auto& [name, number] : message.get<std::map<std::string, double>>())
    setting.push_back({.name = name, .number = number});
  return setting;
}

}  // namespace perwatt::helper
