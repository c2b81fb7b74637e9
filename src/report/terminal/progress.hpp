#pragma once

#include <string>

#include "core/units.hpp"

namespace perwatt {

/// Whether the stream is a terminal that takes escape sequences.
[[nodiscard]] bool is_capable_terminal(int descriptor);
/// Whether stderr is a terminal, the only place where progress is shown.
[[nodiscard]] bool shows_progress();

/// Such as ", about 40 s left", if the other steps take as long as those that are done.
[[nodiscard]] std::string time_left(Seconds elapsed, std::size_t done, std::size_t total);

/// One line on stderr that rewrites itself, and is gone at the end.
class ProgressLine {
 public:
  /// Of several ranks, only one should show it.
  explicit ProgressLine(bool is_shown = true) : is_shown_(is_shown && shows_progress()) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void begin(std::string stage);
  /// Adds the share of the stage that is done, and the time left.
  void update(double done, const std::string& detail = "") const;
  /// Call this at the start of each of the stage's equal `steps`.
  void step(long steps);

 private:
  void show(const std::string& line) const;

  bool is_shown_;
  std::string stage_;
  Seconds start_;
  double steps_done_ = 0;
};

}  // namespace perwatt
