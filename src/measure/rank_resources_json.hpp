#pragma once

#include <nlohmann/json.hpp>

#include "core/job.hpp"

namespace perwatt {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RankResources, cpus, gpu_variables, gpu_files, gpu_relay)

}  // namespace perwatt
