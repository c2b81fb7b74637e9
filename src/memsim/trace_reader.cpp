#include "memsim/trace_reader.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <charconv>

#include "perwatt/errors.hpp"

namespace perwatt::memsim {
namespace {

/// Takes the first word off `text`. A comment has none.
std::string_view take_word(std::string_view& text) {
  const auto is_gap = [](char c) { return c == ' ' || c == '\t' || c == ','; };
  const auto* begin = std::ranges::find_if_not(text, is_gap);
  const auto* end = std::find_if(begin, text.end(), [&](char c) { return is_gap(c) || c == '#'; });
  text = {end, text.end()};
  return {begin, end};
}

std::optional<std::uint64_t> whole_number(std::string_view word, int base) {
  std::uint64_t value = 0;
  const auto parsed = std::from_chars(word.begin(), word.end(), value, base);
  if (parsed.ec != std::errc{} || parsed.ptr != word.end()) return std::nullopt;
  return value;
}

/// As in DRAMSim2, both lock operations count as reads.
std::optional<bool> is_write_operation(std::string_view word) {
  constexpr std::pair<std::string_view, bool> operations[] = {
      {"READ", false},      {"WRITE", true},    {"P_MEM_RD", false}, {"P_MEM_WR", true},
      {"IFETCH", false},    {"P_FETCH", false}, {"BOFF", true},      {"P_LOCK_RD", false},
      {"P_LOCK_WR", false}, {"R", false},       {"W", true},         {"LD", false},
      {"ST", true}};
  for (const auto& [name, is_write] : operations) {
    if (word.size() == name.size() && ::strncasecmp(word.data(), name.data(), name.size()) == 0)
      return is_write;
  }
  return std::nullopt;
}

}  // namespace

TraceReader::TraceReader(const Path& file) : path_(file), lines_(file) {}

std::optional<TraceEntry> TraceReader::next() {
  while (lines_.next(line_)) {
    std::string_view rest = line_;
    const auto address = take_word(rest);
    if (address.empty()) continue;
    return parse(address, rest);
  }
  if (!is_timed_.has_value())
    throw InputError(fmt::format("{} holds no requests.", path_.string()));
  return std::nullopt;
}

TraceEntry TraceReader::parse(std::string_view address, std::string_view rest) {
  const auto require = [&](bool holds, std::string_view word, const char* expected) {
    if (holds) return;
    fail_at(path_, lines_.number(),
            fmt::format("expected {}, not {}; a request looks like '0x1F40 READ 0'", expected,
                        word.empty() ? "the end of the line" : fmt::format("'{:.40}'", word)));
  };
  auto operation = take_word(rest);
  // Ramulator 2 puts the operation first, and its addresses are decimal unless they start with 0x.
  const bool is_swapped = address.size() <= 2 && is_write_operation(address).has_value();
  if (is_swapped) std::swap(address, operation);
  const bool has_prefix = address.starts_with("0x") || address.starts_with("0X");
  const auto place =
      whole_number(address.substr(has_prefix ? 2 : 0), has_prefix || !is_swapped ? 16 : 10);
  require(place.has_value(), address, "a hexadecimal address of up to 64 bits");
  const auto is_write = is_write_operation(operation);
  require(is_write.has_value(), operation, "READ or WRITE");
  const auto time = take_word(rest);
  // In DRAMSim2's misc form, which a file's name announces, the data may follow a write.
  const bool may_be_data =
      operation == "write" && time.find_first_not_of("0123456789abcdefABCDEFx") == time.npos;
  if (!is_timed_.has_value()) {
    const bool is_data = may_be_data && (time.size() >= 16 || !whole_number(time, 10) ||
                                         path_.filename().string().starts_with("misc"));
    is_timed_ = !time.empty() && !is_data && !is_swapped;
  }
  const auto cycle = *is_timed_ ? whole_number(time, 10) : 0;
  require(cycle && *cycle <= last_cycle, time, "a cycle from 0 to 10^14, as the first request has");
  require(*is_timed_ || time.empty() || may_be_data, time,
          "nothing more, as the first request has no cycle");
  const auto surplus = take_word(rest);
  require(surplus.empty(), surplus, "nothing after the cycle");
  return {*place, *is_write, static_cast<Cycle>(*cycle)};
}

}  // namespace perwatt::memsim
