#include "controls/knob.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>

#include "core/parse.hpp"
#include "core/registry.hpp"

namespace perwatt {
namespace {

constexpr std::string_view permission_denied = "Permission denied";

}  // namespace

const std::vector<Knob>& all_knobs() { return Registration<Knob>::all(); }

std::vector<std::string> knob_names() {
  std::vector<std::string> names;
  for (const Knob& knob : all_knobs()) names.emplace_back(knob.name);
  return names;
}

const Knob* find_knob(std::string_view name) { return Registration<Knob>::find(name); }

bool is_knob(std::string_view name) { return find_knob(name) != nullptr; }

bool has_effect(std::string_view name, Effect effect) {
  return is_knob(name) && find_knob(name)->effect == effect;
}

Unavailable needs_root(std::string_view action) {
  return {fmt::format("{}: only root may {}.", permission_denied, action),
          "Run perwatt with sudo, or use the site's own script with --setup and --cleanup."};
}

bool is_for_want_of_root(const Unavailable& why) {
  return why.reason.starts_with(permission_denied);
}

std::optional<Unavailable> why_unwritable(const Path& file, const std::string& pattern) {
  if (::eaccess(file.c_str(), W_OK) == 0) return std::nullopt;
  if (errno == EROFS) {
    return Unavailable{"/sys is mounted read-only, as in most containers.",
                       "Run perwatt outside the container."};
  }
  Unavailable why = needs_root("write to the driver's files in /sys");
  why.grants = {{pattern, "0664"}};
  return why;
}

Unavailable no_control_in_virtual_machine() {
  return {"This virtual machine has no control over its CPUs.",
          "There is no remedy from inside it: use a bare-metal node."};
}

std::int64_t read_setting(const Path& file) {
  const auto value = read_integer(file);
  if (!value) throw Error(fmt::format("Cannot read {}.", file.string()));
  return *value;
}

void restore_setting(const Host& host, const Path& file, std::int64_t value) {
  try {
    host.write_setting(file, std::to_string(value));
  } catch (const WriteError&) {
    if (read_integer(file) != value) throw;
  }
}

const std::string& device_name(const SavedState& saved) {
  if (saved.device.empty() || saved.device[0] == '.' ||
      saved.device.find('/') != std::string::npos) {
    throw Error(fmt::format("'{}' is not a device.", saved.device));
  }
  return saved.device;
}

}  // namespace perwatt
