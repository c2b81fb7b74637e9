#include "job/hostlist.hpp"

#include <fmt/format.h>

#include <cctype>
#include <set>

#include "core/environment.hpp"
#include "core/file.hpp"
#include "core/parse.hpp"
#include "core/text.hpp"
#include "core/user.hpp"

namespace perwatt {
namespace {

constexpr std::size_t max_hosts = 1'000'000;
constexpr std::int64_t largest_count = 1 << 24;

/// The numbers of "01-03,7", each as wide as the first of its range.
std::vector<std::string> numbers_of(std::string_view ranges) {
  std::vector<std::string> numbers;
  for (const std::string& range : split(ranges, ',')) {
    const auto dash = range.find('-');
    const std::string start = range.substr(0, dash);
    const auto first = parse_integer(start);
    const auto last = dash == std::string::npos ? first : parse_integer(range.substr(dash + 1));
    if (!first || !last || *last < *first || numbers.size() + (*last - *first) > max_hosts)
      return {};
    for (std::int64_t step = 0; step <= *last - *first; ++step)
      numbers.push_back(fmt::format("{:0{}}", *first + step, start.size()));
  }
  return numbers;
}

/// One pattern may have several brackets, as in "rack[1-2]n[1-8]".
std::vector<std::string> expand_pattern(std::string_view pattern) {
  std::vector<std::string> hosts{""};
  for (auto open = pattern.find('['); open != std::string_view::npos; open = pattern.find('[')) {
    const auto close = pattern.find(']', open);
    if (close == std::string_view::npos) return {};
    const auto numbers = numbers_of(pattern.substr(open + 1, close - open - 1));
    if (hosts.size() * numbers.size() > max_hosts) return {};
    std::vector<std::string> longer;
    for (const std::string& host : hosts) {
      for (const std::string& number : numbers)
        longer.push_back(fmt::format("{}{}{}", host, pattern.substr(0, open), number));
    }
    hosts = std::move(longer);
    pattern.remove_prefix(close + 1);
  }
  for (std::string& host : hosts) host += pattern;
  return hosts;
}

}  // namespace

std::vector<std::string> expand_hostlist(std::string_view list) {
  std::vector<std::string> hosts;
  bool is_in_brackets = false;
  for (std::size_t start = 0, end = 0; end <= list.size(); ++end) {
    if (end < list.size() && (list[end] == '[' || list[end] == ']'))
      is_in_brackets = list[end] == '[';
    if (end < list.size() && (list[end] != ',' || is_in_brackets)) continue;
    const auto pattern = trim(list.substr(start, end - start));
    start = end + 1;
    if (pattern.empty()) continue;
    const auto more = expand_pattern(pattern);
    if (more.empty() || hosts.size() + more.size() > max_hosts) return {};
    hosts.insert(hosts.end(), more.begin(), more.end());
  }
  return hosts;
}

std::vector<std::string> distinct_hosts(const std::vector<std::string>& entries) {
  std::set<std::string> seen;
  std::vector<std::string> hosts;
  for (const std::string& entry : entries) {
    const std::string host = entry.substr(0, entry.find_first_of(": \t#"));
    if (!host.empty() && seen.insert(host).second) hosts.push_back(host);
  }
  return hosts;
}

std::vector<std::string> lines_of_hostfile(const std::string& file) {
  const UsersFileRights as_user;
  std::error_code absent;
  // Reading a pipe would take its contents away from the launcher.
  if (!std::filesystem::is_regular_file(file, absent)) return {};
  return split(read_text(file).value_or(""), '\n');
}

std::vector<std::string> hosts_in_file(const std::string& file) {
  return distinct_hosts(lines_of_hostfile(file));
}

bool is_same_host(std::string_view a, std::string_view b) {
  const auto without_domain = [](std::string_view name) {
    const bool is_address = !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) != 0;
    return lower_case(is_address ? name : name.substr(0, name.find('.')));
  };
  return without_domain(a) == without_domain(b);
}

std::optional<int> count_for_node(std::string_view counts, long node) {
  for (const std::string& group : split(counts, ',')) {
    const auto parts = split(group.substr(0, group.find(')')), '(');
    node -= parts.size() > 1 ? parse_integer(parts[1].substr(1)).value_or(1) : 1;
    if (node < 0 && !parts.empty()) return parse_integer(parts[0]);
  }
  return std::nullopt;
}

std::optional<int> count_in(const std::string& variable) {
  const auto number = parse_integer(users_variable(variable).value_or(""));
  if (!number || *number < 0 || *number >= largest_count) return std::nullopt;
  return static_cast<int>(*number);
}

}  // namespace perwatt
