#include "sensors/drm_device.hpp"

#include <fmt/format.h>

#include "core/parse.hpp"

namespace perwatt::drm {
namespace {

constexpr std::string_view render_prefix = "renderD";

}  // namespace

std::optional<long> render_minor(const Path& device) {
  const auto nodes = list_folder(device / "drm", render_prefix);
  if (nodes.empty()) return std::nullopt;
  return parse_integer(nodes[0].filename().string().substr(render_prefix.size()));
}

bool may_open(const Host& host, const RankResources& rank, std::optional<long> minor) {
  if (!minor || (host.is_simulated() && list_folder(host.path("/dev/dri"), "").empty()))
    return true;
  return rank.gpu_files.contains(fmt::format("/dev/dri/{}{}", render_prefix, *minor));
}

}  // namespace perwatt::drm
