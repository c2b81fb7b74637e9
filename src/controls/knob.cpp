#include "controls/knob.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>

#include "core/parse.hpp"
#include "core/registry.hpp"

namespace perwatt {

std::vector<Knob> distinct_knobs() {
  auto knobs = Registration<Knob>::all();
  const auto is_same = [](const Knob& a, const Knob& b) { return a.name == b.name; };
  knobs.erase(std::unique(knobs.begin(), knobs.end(), is_same), knobs.end());
  return knobs;
}

std::optional<Unavailable> why_unwritable(const Path& file, const std::string& pattern) {
  if (::eaccess(file.c_str(), W_OK) == 0) return std::nullopt;
  if (errno == EROFS) {
    return Unavailable{"/sys is mounted read-only, as in most containers.",
                       "Run perwatt outside the container."};
  }
  return Unavailable{
      fmt::format("Permission denied: only root may write to {}.", pattern),
      "Run perwatt with sudo, use the site's own script with --setup and --cleanup, or ask "
      "for the rule that perwatt doctor prints.",
      {{pattern, "0664"}}};
}

Unavailable why_no_gpu(const Host& /*host*/) {
  return {"No NVIDIA or AMD GPU is visible to this job.",
          "Ask the batch system for one, if the node has any."};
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
