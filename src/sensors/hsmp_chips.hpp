#pragma once

#include <map>

#include "core/host.hpp"

namespace perwatt {

constexpr const char* hsmp_chip_name = "amd_hsmp_hwmon";

/// The hwmon folder of each socket of an AMD server, from the amd_hsmp drivers.
[[nodiscard]] std::map<long, Path> hsmp_chips(const Host& host);

}  // namespace perwatt
