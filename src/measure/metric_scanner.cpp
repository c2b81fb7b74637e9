#include "measure/metric_scanner.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <cmath>

#include "core/parse.hpp"
#include "core/text.hpp"
#include "perwatt/errors.hpp"

namespace perwatt {
namespace {

/// The rest of a longer line is not searched.
constexpr std::size_t longest_metric_line = 1 << 16;
constexpr std::string_view around_units = " \t()[],;:";

/// The word of `line` that lies at the column `at`, or else follows it, if that is a rate's unit.
std::string rate_unit_at(std::string_view line, std::size_t at) {
  const auto within = line.find_first_not_of(around_units, at);
  if (within == std::string_view::npos) return "";
  const auto start = within == at ? line.find_last_of(around_units, at) + 1 : within;
  std::string word{line.substr(start, line.find_first_of(around_units, within) - start)};
  if (word.ends_with('.')) word.pop_back();
  return seconds_of_rate_unit(word) ? printable(word) : "";
}

/// A full stop may follow a number, and Fortran writes its exponents with a D.
std::optional<double> parse_rate(std::string_view text) {
  if (text.ends_with('.')) text.remove_suffix(1);
  const auto rate = parse_number(replaced(lower_case(text), "d", "e"));
  return rate > 0 && std::isfinite(*rate) ? rate : std::nullopt;
}

/// `match` lies within `line`.
Probe<Metric> metric_of(std::string_view match, std::string_view line, std::string_view previous) {
  const std::size_t end = match.data() + match.size() - line.data();
  const auto refusal = [&](const char* fault) {
    return Unavailable{fmt::format("--metric took '{}', which is {}",
                                   printable(std::string{match.substr(0, 40)}), fault)};
  };
  // A pattern such as [0-9.]+ would take 1.5 for 1.5e+03, and 1 for 1,500.
  static const RE2 more_digits{"[eEdD][-+]?[0-9]|\\.[0-9]|,[0-9]{3}(?:[^0-9]|$)"};
  re2::StringPiece rest{line.data() + end, line.size() - end};
  if (RE2::Consume(&rest, more_digits)) return refusal("only the start of a number");
  const auto rate = parse_rate(match);
  if (!rate) return refusal("not a rate above zero");
  const std::string unit = rate_unit_at(line.substr(end), 0);
  return Metric{*rate, unit.empty() ? rate_unit_at(previous, end - 1 - match.size() / 2) : unit};
}

}  // namespace

MetricPattern::MetricPattern(const std::string& text)
    : pattern_(std::make_shared<RE2>(text, RE2::Quiet)) {
  if (!pattern_->ok()) {
    throw InputError(
        fmt::format("--metric is not a regular expression: {}.", printable(pattern_->error())));
  }
  if (text.empty() || pattern_->NumberOfCapturingGroups() > 1) {
    throw InputError(
        "--metric needs one group, around the number, as in 'Performance:\\s+([0-9.]+)'. Write any "
        "other group as (?:...).");
  }
}

std::optional<std::string_view> MetricPattern::find(std::string_view line) const {
  const int group = pattern_->NumberOfCapturingGroups();
  const re2::StringPiece text{line.data(), line.size()};
  re2::StringPiece matches[2];
  std::optional<std::string_view> last;
  for (std::size_t at = 0; at < line.size() && pattern_->Match(text, at, line.size(),
                                                               RE2::UNANCHORED, matches, group + 1);
       at = std::max<std::size_t>(at + 1, matches[0].data() + matches[0].size() - line.data())) {
    if (!matches[group].empty()) last = {matches[group].data(), matches[group].size()};
  }
  return last;
}

const std::string& MetricPattern::text() const { return pattern_->pattern(); }

void MetricScanner::add(std::string_view piece) {
  for (const char c : piece) {
    if (c == '\n' || c == '\r') {
      end_line();
    } else if (line_.size() < longest_metric_line) {
      line_ += c;
    }
  }
}

void MetricScanner::end_line() {
  if (line_.empty()) return;
  if (const auto match = pattern_.find(line_)) found_ = metric_of(*match, line_, previous_);
  previous_.swap(line_);
  line_.clear();
}

std::optional<Probe<Metric>> MetricScanner::finish() {
  end_line();
  previous_.clear();
  return std::exchange(found_, std::nullopt);
}

}  // namespace perwatt
