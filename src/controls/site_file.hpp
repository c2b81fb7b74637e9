#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "core/host.hpp"

namespace perwatt {

constexpr const char* site_file_path = "/etc/perwatt/site.toml";

/// Two values of a knob, in its unit. The file may leave either out.
struct Bounds {
  std::optional<double> lowest;
  std::optional<double> highest;
};

/// What a node's administrator has decided. The maps are by the name of a knob.
struct SiteFile {
  /// The knobs that the helper may set, if the site lists them.
  std::optional<std::set<std::string>> helper_knobs;
  /// Accounts whose processes serve the node, and so keep no user from a knob.
  std::set<std::string> service_users;
  /// The values that the helper may set.
  std::map<std::string, Bounds> bounds;
  /// The site's own limits, for the cases in which a driver cannot show them.
  std::map<std::string, Bounds> declared;
};

/// The result is empty if there is no such file. Throws Error, with the line, if the file is wrong,
/// and also if anyone but root could have written it.
[[nodiscard]] SiteFile read_site_file(const Host& host);

/// Whether root alone can change this file, and every folder on the way to it.
[[nodiscard]] bool only_root_can_change(const Path& file);

}  // namespace perwatt
