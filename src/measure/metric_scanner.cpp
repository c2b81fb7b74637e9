#include "measure/metric_scanner.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "core/parse.hpp"
#include "core/text.hpp"
#include "perwatt/errors.hpp"

namespace perwatt {
namespace {

/// The rest of a longer line is not searched.
constexpr std::size_t longest_metric_line = 1 << 16;
/// A number and its label reach no further than this from a match.
constexpr std::size_t metric_reach = 64;
constexpr std::string_view around_units = " \t()[],;:=";

re2::StringPiece piece_of(std::string_view text) { return {text.data(), text.size()}; }

/// What the one group of `pattern` takes in `text`; empty without a match.
std::string captured(std::string_view text, const RE2& pattern) {
  std::string group;
  RE2::PartialMatch(piece_of(text), pattern, &group);
  return group;
}

/// How many of this unit of time make a second.
std::optional<double> per_second(const std::string& word) {
  constexpr std::pair<const char*, double> times[] = {{"ns|nsecs?|nanoseconds?", 1e9},
                                                      {"[uµμ](?:s|secs?)|microseconds?", 1e6},
                                                      {"ms|msecs?|milliseconds?", 1e3},
                                                      {"s|secs?|seconds?", 1},
                                                      {"mins?|minutes?", 1 / 60.0},
                                                      {"h|hrs?|hours?", 1 / 3600.0},
                                                      {"days?", 1 / 86400.0}};
  static const auto patterns = [&] {
    std::vector<std::unique_ptr<RE2>> all;
    for (const auto& time : times) all.push_back(std::make_unique<RE2>(time.first));
    return all;
  }();
  for (std::size_t i = 0; i < patterns.size(); ++i) {
    if (RE2::FullMatch(lower_case(word), *patterns[i])) return times[i].second;
  }
  return std::nullopt;
}

bool names_a_duration(const std::string& word) {
  static const RE2 label{"(?i)(?:run|wall)?_?time|elapsed|latency|duration"};
  return per_second(word) || RE2::FullMatch(word, label);
}

/// The word, if it is the unit of a rate or of a time, or a prefix that scales the number.
std::string as_unit(std::string word) {
  static const RE2 other_rates{"[kKMGT]|(?i:[kmgtp]?(?:flops|lups|iops|fps|bps|hz))"};
  if (word.ends_with('.')) word.pop_back();
  const bool is_unit = seconds_of_rate_unit(word) || RE2::FullMatch(word, other_rates) ||
                       per_second(word.substr(0, word.find('/')));
  return is_unit ? printable(word) : "";
}

/// The word of `line` that lies at the column `at`, or else follows it.
std::string word_at(std::string_view line, std::size_t at) {
  const auto within = line.find_first_not_of(around_units, at);
  if (within == std::string_view::npos) return "";
  const auto start = within == at ? line.find_last_of(around_units, at) + 1 : within;
  return std::string{line.substr(start, line.find_first_of(around_units, within) - start)};
}

/// A stretch of a line, with what stands on either side.
struct Excerpt {
  std::string_view line;
  std::size_t begin;
  std::size_t end;

  [[nodiscard]] std::string_view text() const { return line.substr(begin, end - begin); }
  [[nodiscard]] std::string_view before() const {
    return line.substr(begin - std::min(begin, metric_reach), std::min(begin, metric_reach));
  }
  [[nodiscard]] std::string_view after() const { return line.substr(end, metric_reach); }
  [[nodiscard]] Excerpt widened(const RE2& left, const RE2& right) const {
    return {line, begin - captured(before(), left).size(), end + captured(after(), right).size()};
  }
  [[nodiscard]] bool lies_within(const Excerpt& other) const {
    return begin >= other.begin && end <= other.end;
  }
};

Excerpt excerpt_of(std::string_view line, std::string_view part) {
  const std::size_t begin = part.data() - line.data();
  return {line, begin, begin + part.size()};
}

/// In "ns/day = 12 seconds/ns = 7200" the unit is the label, and not the word that follows.
std::string unit_of(const Excerpt& number, std::string_view previous) {
  static const RE2 last_word{R"(([^\s()\[\],;:=]+)[)\]]?\s*[:=]\s*$)"};
  const std::string label = captured(number.before(), last_word);
  const bool has_heading = previous.find_first_of("0123456789") == std::string_view::npos;
  for (const std::string& word :
       {label.find('/') == std::string::npos ? "" : label, word_at(number.after(), 0), label,
        has_heading ? word_at(previous, (number.begin + number.end - 1) / 2) : ""}) {
    if (std::string unit = as_unit(word); !unit.empty()) return unit;
  }
  return names_a_duration(label) ? label : "";
}

/// A full stop may follow a number, and Fortran writes its exponents with a D. The digits may be in
/// groups of three, and a comma may be the decimal mark. None for "1,500", which could be either.
std::optional<double> parse_figure(std::string_view figure) {
  static const RE2 spacing{R"(['\x{a0}\x{2009}\x{202f} ](\d{3}))"};
  static const RE2 comma_groups{R"([1-9]\d{0,2}(?:,\d{3})+(\.\d+)?)"};
  static const RE2 decimal_comma{R"((?:\d+|[1-9]\d{0,2}(?:\.\d{3})+),\d+(?:e[-+]?\d+)?)"};
  if (figure.ends_with('.') || figure.ends_with(',')) figure.remove_suffix(1);
  std::string text = replaced(lower_case(figure), "d", "e");
  RE2::GlobalReplace(&text, spacing, "\\1");
  const bool has_groups = RE2::FullMatch(text, comma_groups);
  const bool has_decimal_comma = RE2::FullMatch(text, decimal_comma);
  if (has_groups && has_decimal_comma) return std::nullopt;
  if (has_groups) text = replaced(text, ",", "");
  if (has_decimal_comma) text = replaced(replaced(text, ".", ""), ",", ".");
  return parse_number(text);
}

/// Extends a match to the whole number, since [0-9.]+ takes only a part of 1.5e+03 or 1,234.5. A
/// comma or a space may also separate two numbers, as it does if the pattern spells out the other.
Probe<Excerpt> whole_number(const Excerpt& taken, const Excerpt& spelled) {
  static const RE2 digits_before{R"((\d[\d.'\x{a0}\x{2009}\x{202f}]*(?:[eEdD][-+]?)?)$)"};
  static const RE2 sign_before{R"([\s=:(](-?\.?)$)"};
  static const RE2 digits_after{R"(^((?:[.'\x{a0}\x{2009}\x{202f}]?\d)*(?:\.?[eEdD][-+]?\d+)?))"};
  static const RE2 commas_before{R"((\d[\d.,]*,)$)"};
  static const RE2 commas_after{R"(^((?:,\d[\d.]*\b)+(?:[eEdD][-+]?\d+)?|,\d+[eEdD][-+]?\d+))"};
  static const RE2 group_before{R"((?:^|[^\w.,])(\d{1,3} )$)"};
  static const RE2 group_after{R"(^( \d{3}(?:[.,]\d+)?)(?:\D|$))"};
  static const RE2 spaced_groups{R"(\d{1,3}(?: \d{3})+(?:[.,]\d+)?)"};
  static const RE2 two_readings{R"([1-9]\d{0,2},\d{3})"};
  static const RE2 in_a_list{R"(([\w,])$)"};
  static const RE2 nothing{"^()"};
  const auto in_doubt = [](const Excerpt& wide) {
    return Unavailable{fmt::format("--metric met '{}', which can be read in two ways",
                                   printable(std::string{wide.text()}))};
  };
  const Excerpt field = taken.widened(digits_before, digits_after).widened(sign_before, nothing);
  const Excerpt joined = field.widened(commas_before, commas_after);
  for (const Excerpt& wide :
       {joined.widened(group_before, nothing), joined.widened(nothing, group_after)}) {
    if (!wide.lies_within(spelled) && !wide.lies_within(joined) &&
        RE2::FullMatch(piece_of(wide.text()), spaced_groups))
      return in_doubt(wide);
  }
  if (joined.lies_within(spelled) && !joined.lies_within(field)) return field;
  if (RE2::FullMatch(piece_of(joined.text()), two_readings)) return in_doubt(joined);
  if (joined.lies_within(field) || !parse_figure(joined.text())) return field;
  if (joined.text() == joined.line || !captured(joined.before(), in_a_list).empty())
    return in_doubt(joined);
  return joined;
}

Probe<Metric> metric_of(const MetricMatch& match, std::string_view line,
                        std::string_view previous) {
  const auto whole = whole_number(excerpt_of(line, match.number), excerpt_of(line, match.spelled));
  if (const auto* refusal = std::get_if<Unavailable>(&whole)) return *refusal;
  const auto& number = std::get<Excerpt>(whole);
  const auto figure = parse_figure(number.text());
  if (figure > 0 && std::isfinite(*figure)) return Metric{*figure, unit_of(number, previous)};
  return Unavailable{fmt::format("--metric took '{}', which is not a rate above zero",
                                 printable(std::string{number.text().substr(0, 40)}))};
}

}  // namespace

Probe<Metric> as_rate(const Metric& printed) {
  const std::size_t slash = printed.unit.find('/');
  const std::string time = printed.unit.substr(0, slash);
  if (seconds_of_rate_unit(printed.unit) || !names_a_duration(time)) return printed;
  if (slash == std::string::npos) {
    return Unavailable{fmt::format(
        "--metric took a time ({:g}, '{}'), and not a rate; if less is better, say what it is the "
        "time of, as in --metric-unit {}/step",
        printed.rate, time, per_second(time) ? time : "s")};
  }
  const std::string work = printed.unit.substr(slash + 1);
  return Metric{per_second(time).value_or(1) / printed.rate, work + "/s"};
}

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

std::optional<MetricMatch> MetricPattern::find(std::string_view line) const {
  const int group = pattern_->NumberOfCapturingGroups();
  const re2::StringPiece text{line.data(), line.size()};
  re2::StringPiece matches[2];
  static const RE2 wildcard{R"((?:^|[^\\])\.[*+{]|\\S|\[\^)"};
  std::optional<MetricMatch> last;
  for (std::size_t at = 0; at < line.size() && pattern_->Match(text, at, line.size(),
                                                               RE2::UNANCHORED, matches, group + 1);
       at = std::max<std::size_t>(at + 1, matches[0].data() + matches[0].size() - line.data())) {
    if (matches[group].empty()) continue;
    const auto& spelled = matches[RE2::PartialMatch(pattern_->pattern(), wildcard) ? group : 0];
    last = {{matches[group].data(), matches[group].size()}, {spelled.data(), spelled.size()}};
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
