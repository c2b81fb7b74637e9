#pragma once

#include <cstdint>
#include <optional>

#include "controls/knob.hpp"

namespace perwatt {

/// A lower and an upper limit on a clock, each a file in kHz. Setting both alike pins the clock.
class LimitFiles {
 public:
  LimitFiles(const Host& host, Path min, Path max)
      : host_(&host), min_(std::move(min)), max_(std::move(max)) {}

  /// Returns the limits in MHz.
  [[nodiscard]] std::optional<Span> read() const;
  void pin(double value) const;

  void write(std::int64_t min_khz, std::int64_t max_khz) const;

  /// These two are for files that show what was written to them.
  [[nodiscard]] SavedState save(std::string kind, std::string device) const;
  void restore(const SavedState& saved) const;

 private:
  const Host* host_;
  Path min_;
  Path max_;
};

}  // namespace perwatt
