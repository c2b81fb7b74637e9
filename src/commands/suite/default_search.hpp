#pragma once

#include <functional>

#include "commands/suite/result.hpp"

namespace perwatt {

struct SearchPlan {
  /// The first setting is the baseline.
  std::vector<Setting> settings;
  /// Each is slower than the one before, so the first that breaks the limit is the last to try.
  bool descends = false;
  /// If it is not set, there are as many pairs as the answer needs.
  std::optional<int> confirmation_pairs;
};

/// Runs every workload on every node at a setting. `done` is the share of the search before it.
using LoadNodes =
    std::function<std::vector<std::vector<JointLoad>>(const Setting& setting, double done)>;

/// Finds the setting of least energy that keeps every workload on every device within the limit,
/// by the procedure of `tune`, and recommends it if fresh runs agree. `search` holds each step as
/// soon as it is done.
void search_default(const SearchPlan& plan, const LoadNodes& load, DefaultSearch& search);

}  // namespace perwatt
