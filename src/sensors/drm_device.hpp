#pragma once

#include <optional>

#include "core/host.hpp"

namespace perwatt::drm {

/// The N of /dev/dri/renderDN, for the GPU with this folder in sysfs.
[[nodiscard]] std::optional<long> render_minor(const Path& device);

/// Whether a rank's cgroup and rights let it compute on the GPU behind this render node. A GPU
/// whose node is not known is taken to be open to all.
[[nodiscard]] bool may_open(const Host& host, const RankResources& rank, std::optional<long> minor);

}  // namespace perwatt::drm
