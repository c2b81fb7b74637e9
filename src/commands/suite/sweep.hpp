#pragma once

#include "backends/mpi/group.hpp"
#include "commands/suite/default_search.hpp"
#include "commands/suite/node_runs.hpp"
#include "measure/parameters.hpp"

namespace perwatt {

/// Gives every rank the values of all ranks, in order.
template <class Value>
std::vector<Value> from_all(const Group& ranks, const Value& own) {
  std::vector<Value> all;
  for (const std::string& line : split(ranks.all_gather(json_text(own) + "\n"), '\n'))
    all.push_back(Json::parse(line).get<Value>());
  return all;
}

/// Sets the knobs of this node through a search that all nodes make in step. Every rank makes the
/// same calls.
class NodeSweep {
 public:
  /// `over` is as for `tune`. Throws if there is no meter or a knob cannot be set; it sets nothing.
  NodeSweep(const SuiteRules& rules, const Group& ranks, const std::vector<std::string>& over,
            std::vector<std::string>& warnings);

  /// Warns of settings that may not be restorable before it changes any.
  void run(SuiteNode& own, Seconds settling, std::optional<int> confirmation_pairs,
           DefaultSearch& search, const std::function<void()>& checkpoint) const;

 private:
  const SuiteRules& rules_;
  const Group& ranks_;
  Controls controls_;
  SearchPlan plan_;
};

}  // namespace perwatt
