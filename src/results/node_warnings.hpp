#pragma once

#include <fmt/format.h>

#include <map>
#include <string>
#include <vector>

#include "core/text.hpp"

namespace perwatt {

/// Says each warning of a job's nodes once.
class NodeWarnings {
 public:
  void add(const std::string& node, const std::string& warning) { nodes_[warning].push_back(node); }

  /// A warning that not all of the job's nodes have names those that do.
  [[nodiscard]] std::vector<std::string> sentences(std::size_t all_nodes) const {
    std::vector<std::string> all;
    for (const auto& [warning, names] : nodes_) {
      const std::string some =
          names.size() <= 3 ? join(names, ", ")
                            : fmt::format("{} and {} more nodes", names[0], names.size() - 1);
      all.push_back(names.size() >= all_nodes ? warning : fmt::format("On {}: {}", some, warning));
    }
    return all;
  }

 private:
  std::map<std::string, std::vector<std::string>> nodes_;
};

}  // namespace perwatt
