#include "measure/node_group.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "core/text.hpp"
#include "job/message_socket.hpp"
#include "measure/rank_resources_json.hpp"

namespace perwatt {

namespace {

/// How long the leader waits for one more rank.
constexpr Seconds straggler_timeout{2};
/// How long it waits once the likely number of ranks has joined.
constexpr Seconds extra_rank_timeout{0.25};
constexpr Seconds time_for_last_reports{1};
constexpr Seconds grace_after_failure{0.3};

/// The inverse of Follower::report. A rank that is gone without a report was killed.
Run reported_run(const Message& report) {
  if (report.is_null()) return {.exit_status = killed_by(SIGKILL)};
  return {.exit_status = {report["exit_status"]},
          .suspended = {report["suspended_s"]},
          .left_running = report["left_running"],
          .has_background_work = report["left_work"]};
}

}  // namespace

Leader::Leader(File listener, Rank rank)
    : listener_(std::move(listener)),
      rank_(std::move(rank)),
      server_([this](const std::stop_token& stop) { serve(stop); }) {}

void Leader::serve(const std::stop_token& stop) {
  const SocketPoller poller{stop};
  while (!stop.stop_requested()) {
    std::vector sockets{listener_.descriptor()};
    for (const Member& member : members_) sockets.push_back(member.connection.descriptor());
    const auto is_ready = poller.wait(sockets);
    const std::scoped_lock lock{mutex_};
    for (std::size_t i = 0; i < members_.size(); ++i) {
      if (!is_ready[i + 1]) continue;
      Member& member = members_[i];
      const Message report = receive_message(member.connection);
      const bool is_last = member.run || report.is_null();
      if (!member.run || !report.is_null()) member.run = reported_run(report);
      if (is_last) member.connection = {};
    }
    if (is_ready[0]) admit();
    changed_.notify_all();
  }
}

// A rank that is here already has gone on to its next command. It is turned away, and tries again.
void Leader::admit() {
  File connection = accept_same_user(listener_);
  const Message hello = connection ? receive_message(connection) : Message{};
  if (hello.is_null() || has_finished_) return;
  const auto rank = hello["rank"] >= 0 ? std::optional<int>{hello["rank"]} : std::nullopt;
  if (rank && std::ranges::count(members_, rank, &Member::rank) > 0) return;
  send_message(connection, "welcome");
  if (region_address_) send_message(connection, *region_address_);
  members_.push_back({.connection = std::move(connection),
                      .rank = rank,
                      .resources = hello["resources"],
                      .is_late = has_gathered_});
}

std::vector<RankResources> Leader::gather(const RankResources& own) {
  std::unique_lock lock{mutex_};
  // Where the launcher does not say how many ranks are here, an even share of them is likely.
  const int nodes = rank_.job_nodes.value_or(1);
  const int most = rank_.node_ranks.value_or(rank_.job_ranks - (nodes - 1));
  const int likely = rank_.node_ranks.value_or((rank_.job_ranks + nodes - 1) / nodes);
  while (std::ssize(members_) + 1 < most ||
         (!rank_.node_ranks && rank_.job_ranks == 0 && rank_.number)) {
    const auto known = members_.size();
    const Seconds timeout =
        std::ssize(members_) + 1 < likely ? straggler_timeout : extra_rank_timeout;
    if (!changed_.wait_for(lock, to_duration(timeout), [&] { return members_.size() > known; }))
      break;
  }
  has_gathered_ = true;
  std::vector rank_resources{own};
  for (const Member& member : members_) rank_resources.push_back(member.resources);
  return rank_resources;
}

void Leader::start(const std::string& region_address) {
  const std::scoped_lock lock{mutex_};
  region_address_ = region_address;
  for (const Member& member : members_) send_message(member.connection, region_address);
}

Leader::Outcome Leader::finish(ExitStatus own, Signals& signals) {
  std::unique_lock lock{mutex_};
  const auto all_ended = [&] {
    return std::ranges::all_of(members_, [](const Member& m) { return m.run.has_value(); });
  };
  while (own.code == 0 && !signals.interruption() &&
         !changed_.wait_for(lock, std::chrono::milliseconds{200}, all_ended)) {
  }
  Outcome outcome{own};
  if (!changed_.wait_for(lock, to_duration(grace_after_failure), all_ended)) {
    outcome.doubt = "The measurement ended at a failure or signal, while other ranks were running.";
  }
  has_finished_ = true;
  for (const Member& member : members_) {
    if (outcome.exit_status.code == 0 && member.run) outcome.exit_status = member.run->exit_status;
    if (member.is_late)
      outcome.doubt = "A rank started late, so its CPUs and GPUs may be neither set nor counted.";
  }
  return outcome;
}

void Leader::add_disturbances_to(Run& run) {
  std::unique_lock lock{mutex_};
  changed_.wait_for(lock, to_duration(time_for_last_reports), [&] {
    return std::ranges::none_of(members_, [](const Member& m) { return m.run && m.connection; });
  });
  for (const Member& member : members_) {
    if (member.run) run.add_disturbances_of(*member.run);
  }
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
  const Message address = receive_message(connection_);
  return address.is_null() ? std::nullopt : std::optional{address.get<std::string>()};
}

void Follower::report(const Run& run) const {
  send_message(connection_, {{"exit_status", run.exit_status.code},
                             {"suspended_s", run.suspended.value},
                             {"left_running", run.left_running},
                             {"left_work", run.has_background_work}});
}

std::variant<File, Follower> join_node(const Host& host, const Rank& rank,
                                       const RankResources& own) {
  const auto name = fmt::format("perwatt-{}-{:x}", ::geteuid(),
                                digest(rank.job_key + host.sysroot().value_or("").string()));
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds{20})) {
    if (File listener = listen_at(name)) return listener;
    if (errno != EADDRINUSE)
      throw Error("The ranks of this node cannot elect a sampler: " + error_text(errno) + ".");
    File socket = connect_to(name);
    if (!socket) continue;
    if (!is_same_user(socket))
      throw Error("Another user holds the socket by which this job's ranks elect a sampler.");
    send_message(socket, {{"rank", rank.number.value_or(-1)}, {"resources", own}});
    if (!receive_message(socket).is_null()) return Follower{std::move(socket)};
  }
}

}  // namespace perwatt
