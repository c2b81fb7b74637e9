#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>
#include <variant>
#include <vector>

#include "core/host.hpp"
#include "job/rank.hpp"
#include "measure/signals.hpp"

namespace perwatt {

/// The one rank of a node that samples and sets knobs, for all of the job's ranks there.
class Leader {
 public:
  struct Outcome {
    /// The first failure of any rank.
    ExitStatus exit_status;
    /// Why the measurement may lack something.
    std::optional<std::string> doubt;
  };

  Leader(File listener, Rank rank);

  /// Waits for the other ranks, and returns what each has been given, this one's first. A rank
  /// that is much later than the rest still joins, without its devices.
  [[nodiscard]] std::vector<RankResources> gather(const RankResources& own);
  /// Lets the ranks start their commands, which record their regions at this address.
  void start(const std::string& region_address);
  /// Waits for the last rank. After a failure or a signal it waits only briefly, since a launcher
  /// ends the other ranks only once it sees this one end.
  [[nodiscard]] Outcome finish(ExitStatus own, Signals& signals);

  /// After `finish`, waits briefly to hear of the others' suspensions and of what they left
  /// running.
  void add_disturbances_to(Run& run);

  [[nodiscard]] std::vector<int> ranks();

 private:
  struct Member {
    File connection;
    std::optional<int> rank;
    RankResources resources;
    bool is_late = false;
    std::optional<Run> run;
  };

  void serve(const std::stop_token& stop);
  void admit();

  File listener_;
  Rank rank_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Member> members_;
  bool has_gathered_ = false;
  bool has_finished_ = false;
  std::optional<std::string> region_address_;
  std::jthread server_;  // It is declared last, so that it stops first.
};

/// A rank that only runs its command, and reports to the node's Leader.
class Follower {
 public:
  explicit Follower(File connection) : connection_(std::move(connection)) {}

  /// Waits until the meter runs, and returns the address for regions; none if the leader gave up.
  [[nodiscard]] std::optional<std::string> await_start() const;
  /// Call it as soon as the command has ended, and again once its orphans are known.
  void report(const Run& run) const;

 private:
  File connection_;
};

/// Elects the node's leader: the first rank to bind the job's socket gets the listener.
[[nodiscard]] std::variant<File, Follower> join_node(const Host& host, const Rank& rank,
                                                     const RankResources& own);

}  // namespace perwatt
