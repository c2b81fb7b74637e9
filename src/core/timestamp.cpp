#include "core/timestamp.hpp"

#include <date/tz.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "core/parse.hpp"
#include "core/text.hpp"
#include "perwatt/errors.hpp"

namespace perwatt {
namespace {

using LocalTime = date::local_time<std::chrono::microseconds>;

struct DateFormat {
  const char* text;
  /// This is set for the formats in which day and month can be confused.
  DateOrder order = DateOrder::unknown;
};

constexpr DateFormat date_formats[] = {{"%Y-%m-%d"},
                                       {"%Y/%m/%d"},
                                       {"%Y%m%d"},
                                       {"%d.%m.%Y"},
                                       {"%d %b %Y"},
                                       {"%d-%b-%Y"},
                                       {"%b %d %Y"},
                                       {"%d/%m/%Y", DateOrder::day_first},
                                       {"%m/%d/%Y", DateOrder::month_first},
                                       {"%d-%m-%Y", DateOrder::day_first},
                                       {"%m-%d-%Y", DateOrder::month_first}};
constexpr const char* clock_formats[] = {" %T", " %R"};
constexpr const char* ctime_formats[] = {"%a %b %d %T %Y", "%a %b %d %T %Z %Y"};

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Normalises a time stamp to a space after the date, and at most six decimals after a point.
std::string plain_spelling(std::string text) {
  for (std::size_t i = 1; i + 1 < text.size(); ++i) {
    if (!is_digit(text[i - 1])) continue;
    const bool is_fraction = i >= 3 && text[i - 3] == ':' && is_digit(text[i + 1]);
    if (is_fraction && (text[i] == ',' || text[i] == '.')) {
      text[i] = '.';
      const auto end = std::min(text.find_first_not_of("0123456789", i + 1), text.size());
      if (end > i + 7) text.erase(i + 7, end - i - 7);
    } else if (text[i] == ',' || ((text[i] == 'T' || text[i] == '_') && is_digit(text[i + 1]))) {
      text[i] = ' ';
    }
  }
  return text;
}

/// Reads "Z", "UTC", "+02", "-0500" or "UTC+05:30".
std::optional<Seconds> parse_offset(std::string_view given) {
  std::string text = lower_case(trim(given));
  if (text == "z" || text == "utc" || text == "gmt") return Seconds{};
  if (text.starts_with("utc") || text.starts_with("gmt")) text.erase(0, 3);
  if (!text.starts_with('+') && !text.starts_with('-')) return std::nullopt;
  // The date library's %z is avoided, since it overflows on a sign without digits.
  const std::string digits = replaced(text.substr(1), ":", "");
  if (digits.empty() || digits.size() > 4 || !std::ranges::all_of(digits, is_digit))
    return std::nullopt;
  const int hhmm = std::stoi(digits) * (digits.size() > 2 ? 1 : 100);
  if (hhmm > 1400 || hhmm % 100 > 59) return std::nullopt;
  const int minutes = hhmm / 100 * 60 + hhmm % 100;
  return Seconds{60.0 * (text[0] == '-' ? -minutes : minutes)};
}

std::optional<Timestamp> parse_as(const std::string& text, const std::string& format) {
  std::istringstream stream{text};
  LocalTime time;
  std::string rest;
  stream >> date::parse(format, time, rest);
  // A year of two digits would be read as it stands.
  if (stream.fail() || time < LocalTime{}) return std::nullopt;
  if (std::string more; std::getline(stream, more)) rest += more;
  rest = lower_case(trim(rest));
  // The date library's %p is avoided, since some of its builds ignore it.
  if (rest.starts_with("am") || rest.starts_with("pm")) {
    const auto hour = date::floor<std::chrono::hours>(time - date::floor<date::days>(time));
    if (hour.count() < 1 || hour.count() > 12) return std::nullopt;
    time += date::make24(hour, rest[0] == 'p') - hour;
    rest.erase(0, 2);
  }
  const Seconds local{std::chrono::duration<double>{time.time_since_epoch()}.count()};
  if (rest.empty()) return Timestamp{local, Clock::local};
  const auto offset = parse_offset(rest);
  return offset ? std::optional{Timestamp{local - *offset}} : std::nullopt;
}

Timestamp from_number(double number) {
  // A number is Unix time if, in one of these units, it falls between 2001 and 2100.
  for (const double per_second : {1.0, 1e3, 1e6, 1e9}) {
    const double seconds = number / per_second;
    if (seconds >= 1e9 && seconds < 4.1e9) return {{seconds}};
  }
  return {{number}, Clock::elapsed};
}

}  // namespace

std::string describe(Timestamp stamp) {
  if (stamp.clock == Clock::elapsed) return fmt::format("{:.10g} s", stamp.time.value);
  const date::local_time<std::chrono::milliseconds> time{
      std::chrono::milliseconds{std::llround(stamp.time.value * 1000)}};
  std::string text = date::format("%F %T", time);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text + (stamp.clock == Clock::utc ? " UTC" : "");
}

std::optional<Timestamp> TimeParser::parse(std::string_view text) {
  if (const auto number = parse_number(text)) return from_number(*number);
  if (text.find(':') == std::string_view::npos) return std::nullopt;
  const std::string plain = plain_spelling(std::string{trim(text)});
  if (const auto stamp = parse_as(plain, format_)) return stamp;
  for (const char* format : ctime_formats) {
    format_ = format;
    if (const auto stamp = parse_as(plain, format_)) return stamp;
  }
  std::optional<Timestamp> found;
  DateOrder shown = DateOrder::unknown;
  for (const auto& [day, order] : date_formats) {
    if (order != DateOrder::unknown && order_ != DateOrder::unknown && order != order_) continue;
    for (const char* clock : clock_formats) {
      const auto stamp = parse_as(plain, std::string{day} + clock);
      if (!stamp) continue;
      if (found && found->time != stamp->time) {
        throw InputError(fmt::format(
            "'{}' may have the day or the month first; say which with --date-order", text));
      }
      // A day such as 01/01 shows no order.
      format_ = found ? "" : std::string{day} + clock;
      shown = found ? DateOrder::unknown : order;
      found = stamp;
      break;
    }
  }
  if (shown != DateOrder::unknown) order_ = shown;
  return found;
}

TimeZone::TimeZone(const std::string& name) : offset_(parse_offset(name)) {
  try {
    if (!offset_) zone_ = date::locate_zone(name);
  } catch (const std::runtime_error&) {
    throw InputError(fmt::format(
        "The time zone '{}' is not known here. Write one such as UTC, +02:00 or Europe/Berlin.",
        printable(name)));
  }
}

Timestamp TimeZone::to_utc(Timestamp stamp, std::optional<Seconds> after) const {
  if (stamp.clock != Clock::local) return stamp;
  if (offset_) return {stamp.time - *offset_};
  const std::chrono::seconds whole{static_cast<std::int64_t>(stamp.time.value)};
  const date::local_info info = zone_->get_info(date::local_seconds{whole});
  const auto during = [&](const date::sys_info& period) {
    return Timestamp{stamp.time - Seconds{static_cast<double>(period.offset.count())}};
  };
  if (info.result == date::local_info::unique) return during(info.first);
  if (info.result == date::local_info::ambiguous && after)
    return during(during(info.first).time >= *after ? info.first : info.second);
  throw InputError(fmt::format(
      "{} {} in {}, where the clocks changed; give the zone as an offset, such as +02:00",
      describe(stamp), info.result == date::local_info::ambiguous ? "came twice" : "never came",
      zone_->name()));
}

}  // namespace perwatt
