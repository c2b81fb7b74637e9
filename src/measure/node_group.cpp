#include "measure/node_group.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "measure/allotment_json.hpp"

namespace perwatt {

namespace {

using Message = nlohmann::json;

/// How long the leader waits for one more rank.
constexpr Seconds straggler_patience{2};
/// The same, once as many have come as are likely.
constexpr Seconds patience_for_more{0.25};
constexpr Seconds grace_after_failure{0.3};
constexpr std::size_t longest_message = 1 << 17;

void send(const File& connection, const Message& message) {
  const auto bytes = Message::to_cbor(message);
  ::send(connection.descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

/// Null if the other end is gone.
Message receive(const File& connection) {
  std::vector<std::uint8_t> bytes(longest_message);
  const auto count = ::recv(connection.descriptor(), bytes.data(), bytes.size(), 0);
  if (count <= 0) return {};
  bytes.resize(count);
  return Message::from_cbor(bytes);
}

/// The inverse of Follower::report. A rank that is gone without a report was killed.
Run reported_run(const Message& report) {
  if (report.is_null()) return {.ending = killed_by(SIGKILL)};
  return {.ending = {report["exit_status"]},
          .suspended = {report["suspended_s"]},
          .left_running = report["left_running"],
          .has_left_work = report["left_work"]};
}

/// Anyone on the node can reach an abstract socket.
bool is_same_user(const File& connection) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return ::getsockopt(connection.descriptor(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         peer.uid == ::geteuid();
}

}  // namespace

Leader::Leader(File listener, Rank rank)
    : listener_(std::move(listener)),
      rank_(std::move(rank)),
      server_([this](const std::stop_token& stop) { serve(stop); }) {}

void Leader::serve(const std::stop_token& stop) {
  const File alarm{::eventfd(0, EFD_CLOEXEC)};
  const std::stop_callback ring{stop, [&] { ::eventfd_write(alarm.descriptor(), 1); }};
  while (!stop.stop_requested()) {
    std::vector<pollfd> watched{{alarm.descriptor(), POLLIN}, {listener_.descriptor(), POLLIN}};
    for (const Member& member : members_)
      watched.push_back({member.run ? -1 : member.connection.descriptor(), POLLIN});
    if (::poll(watched.data(), watched.size(), -1) <= 0) continue;
    const std::scoped_lock lock{mutex_};
    for (std::size_t i = 0; i < members_.size(); ++i) {
      if (watched[i + 2].revents == 0) continue;
      members_[i].run = reported_run(receive(members_[i].connection));
      members_[i].connection = {};
    }
    if (watched[1].revents != 0) admit();
    changed_.notify_all();
  }
}

// A rank that is here already has gone on to its next command. It is turned away, and tries again.
void Leader::admit() {
  File connection{::accept4(listener_.descriptor(), nullptr, nullptr, SOCK_CLOEXEC)};
  const Message hello = connection && is_same_user(connection) ? receive(connection) : Message{};
  if (hello.is_null() || has_finished_) return;
  const auto rank = hello["rank"] >= 0 ? std::optional<int>{hello["rank"]} : std::nullopt;
  if (rank && std::ranges::count(members_, rank, &Member::rank) > 0) return;
  send(connection, "welcome");
  if (region_address_) send(connection, *region_address_);
  members_.push_back({std::move(connection), rank, hello["allotment"], has_gathered_});
}

std::vector<Allotment> Leader::gather() {
  std::unique_lock lock{mutex_};
  // Where the launcher does not say how many ranks are here, an even share of them is likely.
  const int nodes = rank_.job_nodes.value_or(1);
  const int most = rank_.node_ranks.value_or(rank_.job_ranks - (nodes - 1));
  const int likely = rank_.node_ranks.value_or((rank_.job_ranks + nodes - 1) / nodes);
  while (std::ssize(members_) + 1 < most ||
         (!rank_.node_ranks && rank_.job_ranks == 0 && rank_.number)) {
    const auto known = members_.size();
    const Seconds timeout =
        std::ssize(members_) + 1 < likely ? straggler_patience : patience_for_more;
    if (!changed_.wait_for(lock, to_duration(timeout), [&] { return members_.size() > known; }))
      break;
  }
  has_gathered_ = true;
  std::vector allotments{Allotment::of_this_process()};
  for (const Member& member : members_) allotments.push_back(member.allotment);
  return allotments;
}

void Leader::start(const std::string& region_address) {
  const std::scoped_lock lock{mutex_};
  region_address_ = region_address;
  for (const Member& member : members_) send(member.connection, region_address);
}

Leader::Outcome Leader::finish(Ending own, Signals& signals) {
  std::unique_lock lock{mutex_};
  const auto all_ended = [&] {
    return std::ranges::all_of(members_, [](const Member& m) { return m.run.has_value(); });
  };
  while (own.exit_status == 0 && !signals.interruption() &&
         !changed_.wait_for(lock, std::chrono::milliseconds{200}, all_ended)) {
  }
  Outcome outcome{own};
  if (!changed_.wait_for(lock, to_duration(grace_after_failure), all_ended)) {
    outcome.doubt = "The measurement ended at a failure or signal, while other ranks were running.";
  }
  has_finished_ = true;
  for (const Member& member : members_) {
    if (outcome.ending.exit_status == 0 && member.run) outcome.ending = member.run->ending;
    if (member.run) outcome.others.add_disturbances_of(*member.run);
    if (member.is_late)
      outcome.doubt = "A rank started late, so its CPUs and GPUs may be neither set nor counted.";
  }
  return outcome;
}

std::vector<int> Leader::ranks() {
  const std::scoped_lock lock{mutex_};
  std::vector<int> ranks;
  if (rank_.number) ranks.push_back(*rank_.number);
  for (const Member& member : members_) {
    if (member.rank) ranks.push_back(*member.rank);
  }
  std::ranges::sort(ranks);
  return ranks;
}

std::optional<std::string> Follower::await_start() const {
  const Message address = receive(connection_);
  return address.is_null() ? std::nullopt : std::optional{address.get<std::string>()};
}

void Follower::report(const Run& run) const {
  send(connection_, {{"exit_status", run.ending.exit_status},
                     {"suspended_s", run.suspended.value},
                     {"left_running", run.left_running},
                     {"left_work", run.has_left_work}});
}

std::variant<File, Follower> join_node(const Host& host, const Rank& rank) {
  sockaddr_un name{.sun_family = AF_UNIX};
  fmt::format_to(name.sun_path + 1, "perwatt-{}-{:x}", ::geteuid(),
                 digest(rank.job_key + host.sysroot().value_or("").string()));
  const auto* address = reinterpret_cast<const sockaddr*>(&name);
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds{20})) {
    File socket{::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)};
    if (::bind(socket.descriptor(), address, sizeof name) == 0 &&
        ::listen(socket.descriptor(), SOMAXCONN) == 0) {
      return socket;
    }
    if (errno != EADDRINUSE)
      throw Error("The ranks of this node cannot elect a sampler: " + error_text(errno) + ".");
    if (::connect(socket.descriptor(), address, sizeof name) != 0) continue;
    if (!is_same_user(socket))
      throw Error("Another user holds the socket by which this job's ranks elect a sampler.");
    send(socket, {{"rank", rank.number.value_or(-1)}, {"allotment", Allotment::of_this_process()}});
    if (!receive(socket).is_null()) return Follower{std::move(socket)};
  }
}

}  // namespace perwatt
