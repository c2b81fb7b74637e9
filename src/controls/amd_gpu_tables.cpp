#include "controls/amd_gpu_tables.hpp"

#include "core/parse.hpp"
#include "core/text.hpp"

namespace perwatt::amdgpu {
namespace {

std::optional<Span> span_of(const std::vector<std::string>& words, std::string_view unit) {
  if (words.size() != 3) return std::nullopt;
  const auto lowest = number_before(words[1], unit);
  const auto highest = number_before(words[2], unit);
  return lowest && highest && lowest <= highest ? std::optional{Span{*lowest, *highest}}
                                                : std::nullopt;
}

}  // namespace

std::map<int, double> parse_levels(std::string_view text) {
  std::map<int, double> levels;
  bool is_middle_current = false;
  for (const std::string& line : split(text, '\n')) {
    const auto words = split(line, ' ');
    const auto level = number_before(words[0], ":");  // Deep sleep is "S:".
    const auto clock = words.size() > 1 ? number_before(words[1], "MHz") : std::nullopt;
    if (!(level >= 0 && level < 64) || !clock) continue;
    levels[static_cast<int>(*level)] = *clock;
    is_middle_current = is_middle_current || (level == 1 && words.back() == "*");
  }
  // A GPU with a continuous clock lists its two ends, and between them the clock of the moment.
  if (levels.size() == 3 && is_middle_current) levels.erase(1);
  return levels;
}

Overdrive parse_overdrive(std::string_view text) {
  Overdrive table;
  std::string section;
  std::vector<double> clocks;
  std::vector<double> memory_clocks;
  bool has_voltages = false;
  for (const std::string& line : split(text, '\n')) {
    const auto words = split(line, ' ');
    const double clock = words.size() > 1 ? number_before(words[1], "MHz").value_or(0) : 0;
    if (line.ends_with(':')) {
      section = line;
    } else if (section == "OD_SCLK:" && clock > 0) {
      clocks.push_back(clock);
      has_voltages = has_voltages || words.size() > 2;
    } else if (section == "GFXCLK:" && clock > 0 && words[0] != "S:") {
      // Older kernels also show the clock of the moment: between the two limits, or in deep sleep
      // as "S:" before them.
      if (clocks.size() == 2) clocks.pop_back();
      clocks.push_back(clock);
    } else if (section == "OD_MCLK:" && clock > 0) {
      memory_clocks.push_back(clock);
    } else if (section == "OD_VDDGFX_OFFSET:") {
      table.voltage_offset = number_before(line, "mV");
    } else if (section == "OD_RANGE:" && words[0] == "SCLK:") {
      table.clock_range = span_of(words, "MHz");
    } else if (section == "OD_RANGE:" && words[0] == "VDDGFX_OFFSET:") {
      table.voltage_offset_range = span_of(words, "mV");
    }
  }
  if (clocks.size() == 2 && !has_voltages) table.clock = Span{clocks[0], clocks[1]};
  if (memory_clocks.size() == 2) table.memory_clock = Span{memory_clocks[0], memory_clocks[1]};
  return table;
}

}  // namespace perwatt::amdgpu
