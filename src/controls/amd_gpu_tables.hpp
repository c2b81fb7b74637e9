#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "controls/knob.hpp"

namespace perwatt::amdgpu {

/// Reads pp_dpm_sclk or pp_dpm_mclk as the clock, in MHz, of each level.
[[nodiscard]] std::map<int, double> parse_levels(std::string_view text);

/// The parts of pp_od_clk_voltage that perwatt can change and put back.
struct Overdrive {
  /// The core clock's limits, where the table is just those two.
  std::optional<Span> clock;
  std::optional<Span> clock_range;
  std::optional<Span> memory_clock;
  std::optional<double> voltage_offset;
  std::optional<Span> voltage_offset_range;
};

[[nodiscard]] Overdrive parse_overdrive(std::string_view text);

}  // namespace perwatt::amdgpu
