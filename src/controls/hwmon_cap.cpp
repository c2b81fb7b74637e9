#include "controls/hwmon_cap.hpp"

#include <algorithm>
#include <cmath>

#include "core/parse.hpp"

namespace perwatt {

std::optional<DeviceControl> hwmon_cap(const Host& host, const Path& chip,
                                       const SavedState& saved) {
  const auto watts_in = [chip](const char* file) {
    return static_cast<double>(read_integer(chip / file).value_or(0)) / 1e6;
  };
  if (watts_in("power1_cap_max") <= 0) return std::nullopt;
  return DeviceControl{
      .range = {std::max(watts_in("power1_cap_min"), 1.0), watts_in("power1_cap_max")},
      .save =
          [chip, saved] {
            std::vector states{saved};
            states[0].values["cap_uw"] = read_setting(chip / "power1_cap");
            return states;
          },
      .set =
          [&host, chip](double value) {
            host.write_setting(chip / "power1_cap",
                               std::to_string(std::llround(value) * 1'000'000));
          },
      .read_back =
          [watts_in] {
            return Span{watts_in("power1_cap"), watts_in("power1_cap")};
          }};
}

void restore_hwmon_cap(const Host& host, const Path& chip, const SavedState& saved) {
  restore_setting(host, chip / "power1_cap", saved.values.at("cap_uw"));
}

}  // namespace perwatt
