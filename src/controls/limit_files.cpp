#include "controls/limit_files.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/parse.hpp"

namespace perwatt {

std::optional<Span> LimitFiles::read() const {
  const auto min = read_integer(min_);
  const auto max = read_integer(max_);
  if (!min || !max) return std::nullopt;
  return Span{static_cast<double>(*min) / 1000, static_cast<double>(*max) / 1000};
}

void LimitFiles::pin(double value) const {
  write(std::llround(value * 1000), std::llround(value * 1000));
}

SavedState LimitFiles::save(std::string kind, std::string device) const {
  return {std::move(kind),
          std::move(device),
          {{"min_khz", read_setting(min_)}, {"max_khz", read_setting(max_)}}};
}

// The order never puts min above max, which older kernels refuse. Both are tried in any case.
void LimitFiles::write(std::int64_t min_khz, std::int64_t max_khz) const {
  std::array writes{std::pair{min_, min_khz}, std::pair{max_, max_khz}};
  if (min_khz > read_integer(max_)) std::ranges::reverse(writes);
  std::optional<WriteError> first_failure;
  for (const auto& [file, value] : writes) {
    try {
      host_->write_setting(file, std::to_string(value));
    } catch (const WriteError& error) {
      if (!first_failure) first_failure = error;
    }
  }
  if (first_failure) throw WriteError(*first_failure);
}

void LimitFiles::restore(const SavedState& saved) const {
  const std::int64_t min_khz = saved.values.at("min_khz");
  const std::int64_t max_khz = saved.values.at("max_khz");
  try {
    write(min_khz, max_khz);
  } catch (const WriteError&) {
    // A file that refuses writes may never have changed.
    if (read_integer(min_) != min_khz || read_integer(max_) != max_khz) throw;
  }
}

}  // namespace perwatt
