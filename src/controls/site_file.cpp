#include "controls/site_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "controls/knob.hpp"
#include "core/suggestion.hpp"
#include "core/text.hpp"

namespace perwatt {
namespace {

[[noreturn]] void reject(const toml::source_region& where, std::string_view fault) {
  throw Error(printable(fmt::format("{}:{}: {}", *where.path, where.begin.line, fault)));
}

/// A misspelt name is an error, since it would otherwise silently lift a bound.
void require_among(const std::string& name, const std::vector<std::string>& names,
                   const toml::source_region& where) {
  if (std::ranges::count(names, name) > 0) return;
  reject(where, fmt::format("'{}' is not one of: {}.{}", name, join(names, ", "),
                            did_you_mean(name, names)));
}

const toml::table& table_with_keys(const toml::node& node, const std::vector<std::string>& keys) {
  const toml::table* table = node.as_table();
  if (table == nullptr)
    reject(node.source(), fmt::format("This must be a table of: {}.", join(keys, ", ")));
  for (const auto& [key, value] : *table) require_among(std::string{key}, keys, key.source());
  return *table;
}

std::set<std::string> read_names(const toml::node& node) {
  const toml::array* list = node.as_array();
  if (list == nullptr || !std::ranges::all_of(*list, &toml::node::is_string))
    reject(node.source(), R"(This must be a list of names, as in ["one", "two"].)");
  std::set<std::string> names;
  for (const toml::node& name : *list) names.insert(name.ref<std::string>());
  return names;
}

std::optional<double> read_value(const toml::node* node, const Unit& unit) {
  if (node == nullptr) return std::nullopt;
  const auto value = unit.parse(node->value_or(std::string{}));
  if (!value) reject(node->source(), fmt::format("Give {}, in quotes.", unit.example));
  return value;
}

/// One value stands for both bounds.
Bounds read_bounds(const toml::node& node, const Unit& unit) {
  if (node.value_or(std::string{}) == "none") return {};
  if (!node.is_table()) return {read_value(&node, unit), read_value(&node, unit)};
  const toml::table& table = table_with_keys(node, {"min", "max"});
  const Bounds bounds{read_value(table.get("min"), unit), read_value(table.get("max"), unit)};
  if (bounds.highest && bounds.lowest > bounds.highest) reject(node.source(), "min is above max.");
  return bounds;
}

std::map<std::string, Bounds> read_bounds_by_knob(const toml::node* section,
                                                  const std::vector<std::string>& knobs) {
  std::map<std::string, Bounds> bounds;
  if (section == nullptr) return bounds;
  for (const auto& [knob, node] : table_with_keys(*section, knobs))
    bounds[std::string{knob}] = read_bounds(node, *find_knob(knob)->unit);
  return bounds;
}

void read_helper_section(const toml::node& section, SiteFile& site) {
  const toml::table& table = table_with_keys(section, {"knobs", "service-users"});
  if (const toml::node* knobs = table.get("knobs")) {
    site.helper_knobs = read_names(*knobs);
    for (const auto& name : *site.helper_knobs) require_among(name, knob_names(), knobs->source());
  }
  if (const toml::node* users = table.get("service-users")) site.service_users = read_names(*users);
}

SiteFile read_sections(const toml::table& file) {
  const toml::table& sections = table_with_keys(file, {"helper", "bounds", "declared"});
  auto declarable = knob_names();
  std::erase_if(declarable, [](const auto& name) { return !find_knob(name)->may_hide_limits; });
  SiteFile site{.bounds = read_bounds_by_knob(sections.get("bounds"), knob_names()),
                .declared = read_bounds_by_knob(sections.get("declared"), declarable)};
  if (const toml::node* helper = sections.get("helper")) read_helper_section(*helper, site);
  return site;
}

bool is_roots_all_the_way(Path path) {
  for (;; path = path.parent_path()) {
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0 || status.st_uid != 0) return false;
    const bool is_open =
        (status.st_mode & S_IWOTH) != 0 || ((status.st_mode & S_IWGRP) != 0 && status.st_gid != 0);
    if (is_open) return false;
    if (!path.has_relative_path()) return true;
  }
}

}  // namespace

bool only_root_can_change(const Path& file) {
  std::error_code failure;
  const Path target = canonical(file, failure);
  return !failure && is_roots_all_the_way(absolute(file)) && is_roots_all_the_way(target);
}

SiteFile read_site_file(const Host& host) {
  const Path path = host.path(site_file_path);
  const File file = File::open(path, O_RDONLY | O_NONBLOCK);
  if (!file && errno == ENOENT) return {};
  const auto text = file ? file.read() : std::nullopt;
  if (!text) {
    const std::string why = error_text(errno);
    throw Error(fmt::format("Cannot read {}: {}.", path.string(), why));
  }
  if (!host.is_simulated() && !only_root_can_change(path)) {
    throw Error(fmt::format("{} and its folders must belong to root, and be writable by no other.",
                            path.string()));
  }
  try {
    return read_sections(toml::parse(*text, path.string()));
  } catch (const toml::parse_error& error) {
    reject(error.source(), fmt::format("{}.", error.description()));
  }
}

}  // namespace perwatt
