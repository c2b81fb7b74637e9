#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/probe.hpp"
#include "results/metric.hpp"

namespace re2 {
class RE2;
}

namespace perwatt {

/// A user's pattern for the line that holds a rate.
class MetricPattern {
 public:
  /// Throws InputError unless it is a regular expression with at most one group.
  explicit MetricPattern(const std::string& text);

  /// What the group took in the line's last match, or the whole match if there is no group.
  [[nodiscard]] std::optional<std::string_view> find(std::string_view line) const;
  [[nodiscard]] const std::string& text() const;

 private:
  std::shared_ptr<const re2::RE2> pattern_;
};

/// Finds the last match in a text that comes in pieces, and keeps no more than two lines of it.
class MetricScanner {
 public:
  explicit MetricScanner(MetricPattern pattern) : pattern_(std::move(pattern)) {}

  void add(std::string_view piece);
  /// Takes a last line that has no end, too. The unit is the one that stands after the number, or
  /// above it in the line before. None without a match; a reason if the match is not a rate.
  [[nodiscard]] std::optional<Probe<Metric>> finish();

 private:
  void end_line();

  MetricPattern pattern_;
  std::string line_;
  std::string previous_;
  std::optional<Probe<Metric>> found_;
};

}  // namespace perwatt
