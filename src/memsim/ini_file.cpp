#include "memsim/ini_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/line_reader.hpp"
#include "core/parse.hpp"
#include "core/text.hpp"
#include "perwatt/errors.hpp"

namespace perwatt::memsim {
namespace {

constexpr std::size_t max_keys = 1000;

std::string_view unquoted(std::string_view text) {
  text = trim(text);
  const bool is_quoted =
      text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

}  // namespace

void IniFile::read(const Path& file) {
  const std::size_t before = entries_.size();
  LineReader reader{file};
  for (std::string line; reader.next(line);) add_line(line, file, reader.number());
  if (entries_.size() == before) throw InputError(fmt::format("{} holds no keys.", file.string()));
}

void IniFile::add_line(std::string_view line, const Path& file, long number) {
  line = trim(line.substr(0, line.find_first_of(";#")));
  if (line.empty() || (line.starts_with('[') && line.ends_with(']'))) return;
  const auto sign = line.find_first_of("=:");
  if (sign == std::string_view::npos || sign == 0)
    fail_at(file, number, fmt::format("'{:.40}' is neither KEY = VALUE nor a [section]", line));
  const auto key = trim(line.substr(0, sign));
  const std::string value{unquoted(line.substr(sign + 1))};
  if (value.empty()) return;
  const Entry& kept =
      entries_.emplace(lower_case(key), Entry{std::string{key}, value, file, number}).first->second;
  if (kept.value != value)
    fail_at(file, number, fmt::format("{:.40} has another value on line {}", key, kept.line));
  if (entries_.size() > max_keys)
    fail_at(file, number, fmt::format("a device has at most {} keys", max_keys));
}

void IniFile::assign(std::string_view assignment) {
  const auto sign = assignment.find('=');
  if (sign == std::string_view::npos)
    throw InputError(fmt::format("'{}' is not KEY=VALUE, such as tFAW=16.", assignment));
  const std::string key{trim(assignment.substr(0, sign))};
  entries_[lower_case(key)] = {key, std::string{trim(assignment.substr(sign + 1))}};
}

void IniFile::alias(const std::string& key, const std::string& other) {
  if (!has(key)) aliases_[lower_case(key)] = other;
}

void IniFile::derive(const std::string& key, const std::string& value) {
  if (!has(key)) entries_[lower_case(key)] = {key, value};
}

void IniFile::assume(const std::string& key, const std::string& value) {
  if (!has(key)) entries_[lower_case(key)] = {.key = key, .value = value, .is_assumed = true};
}

std::vector<std::string> IniFile::assumptions() const {
  std::vector<std::string> used;
  for (const auto& [name, one] : entries_) {
    if (one.is_assumed && one.is_used) used.push_back(one.key + "=" + one.value);
  }
  return used;
}

bool IniFile::has(std::string_view key) const {
  const std::string name = lower_case(key);
  return entries_.contains(name) || (aliases_.contains(name) && has(aliases_.at(name)));
}

bool IniFile::is_used(std::string_view key) const {
  return has(key) && entries_.at(lower_case(key)).is_used;
}

const IniFile::Entry& IniFile::entry(std::string_view key) const {
  const auto found = entries_.find(lower_case(key));
  if (found == entries_.end() && aliases_.contains(lower_case(key)))
    return entry(aliases_.at(lower_case(key)));
  if (found == entries_.end()) throw InputError(fmt::format("{}: {} is missing.", source_, key));
  found->second.is_used = true;
  return found->second;
}

void IniFile::require(bool holds, std::string_view key, std::string_view requirement) const {
  if (holds) return;
  const Entry& given = entry(key);
  const auto fault =
      fmt::format("{} is '{:.40}', but must {}", given.key, given.value, requirement);
  if (given.line > 0) fail_at(given.file, given.line, fault);
  throw InputError(fmt::format("{}: {}.", source_, printable(fault)));
}

std::string IniFile::word(std::string_view key) const { return lower_case(entry(key).value); }

int IniFile::choice(std::string_view key, const std::vector<std::string>& words) const {
  if (!has(key)) return 0;
  const auto found = std::ranges::find(words, word(key), lower_case);
  require(found != words.end(), key, "be " + join(words, " or ") + ": nothing else is modelled");
  return static_cast<int>(found - words.begin());
}

bool IniFile::flag(std::string_view key, bool if_absent) const {
  if (!has(key)) return if_absent;
  constexpr std::string_view answers[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
  const auto* found = std::ranges::find(answers, word(key));
  require(found != std::end(answers), key, "be true or false");
  return (found - answers) % 2 == 1;
}

double IniFile::number(std::string_view key, double least, double most) const {
  const auto value = parse_number(entry(key).value);
  require(value && *value >= least && *value <= most, key,
          fmt::format("be a number from {} to {}", least, most));
  return *value;
}

int IniFile::integer(std::string_view key, int least, int most) const {
  const auto value = parse_number(entry(key).value);
  require(value && *value >= least && *value <= most && *value == std::floor(*value), key,
          fmt::format("be a whole number from {} to {}", least, most));
  return static_cast<int>(*value);
}

int IniFile::power_of_two(std::string_view key, int least, int most) const {
  const int value = integer(key, least, most);
  require(std::has_single_bit<unsigned>(value), key, "be a power of two");
  return value;
}

}  // namespace perwatt::memsim
