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

/// A match of the pattern. Both views point into the line that was searched.
struct MetricMatch {
  /// What the group took, or the whole match if there is no group.
  std::string_view number;
  /// What the pattern spells out: the whole match, or only the number if the pattern has a
  /// wildcard.
  std::string_view spelled;
};

/// A user's pattern for the line that holds a rate.
class MetricPattern {
 public:
  /// Throws InputError unless it is a regular expression with at most one group.
  explicit MetricPattern(const std::string& text);

  /// The line's last match.
  [[nodiscard]] std::optional<MetricMatch> find(std::string_view line) const;
  [[nodiscard]] const std::string& text() const;

 private:
  std::shared_ptr<const re2::RE2> pattern_;
};

/// Finds the last match in a text that comes in pieces, and keeps no more than two lines of it.
class MetricScanner {
 public:
  explicit MetricScanner(MetricPattern pattern) : pattern_(std::move(pattern)) {}

  void add(std::string_view piece);
  /// Ends the text, and returns the last match, if any: the figure as printed, with the unit that
  /// labels it, follows it or heads its column, or a reason if it is no number above zero.
  [[nodiscard]] std::optional<Probe<Metric>> finish();

 private:
  void end_line();

  MetricPattern pattern_;
  std::string line_;
  std::string previous_;
  std::optional<Probe<Metric>> found_;
};

/// Inverts a time for some work, such as "ms/step". A bare time is refused, since it may be the
/// time that was taken or the time that was simulated.
[[nodiscard]] Probe<Metric> as_rate(const Metric& printed);

}  // namespace perwatt
