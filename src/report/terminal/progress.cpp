#include "report/terminal/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>

#include "core/text.hpp"
#include "report/figures.hpp"

namespace perwatt {

bool is_capable_terminal(int descriptor) {
  return ::isatty(descriptor) != 0 && environment_variable("TERM") != "dumb";
}

bool shows_progress() { return ::isatty(STDERR_FILENO) != 0; }

std::string time_left(Seconds elapsed, std::size_t done, std::size_t total) {
  if (done == 0 || done >= total) return "";
  const double more = static_cast<double>(total - done) / static_cast<double>(done);
  return fmt::format(", about {} left", rough_time(elapsed * more));
}

void ProgressLine::show(const std::string& line) const {
  if (is_shown_ && is_capable_terminal(STDERR_FILENO))
    std::fputs(("\r\x1b[K" + line).c_str(), stderr);
}

ProgressLine::~ProgressLine() { show(""); }

void ProgressLine::begin(std::string stage) {
  stage_ = std::move(stage);
  start_ = now();
  steps_done_ = 0;
  show(stage_);
}

void ProgressLine::step(long steps) { update(steps_done_++ / static_cast<double>(steps)); }

void ProgressLine::update(double done, const std::string& detail) const {
  const std::string ending = detail.empty() ? "" : "; " + detail;
  if (done <= 0) {
    show(stage_ + ending);
    return;
  }
  const Seconds left = (now() - start_) * ((1 - done) / done);
  show(fmt::format("{}: {:.0f}%, {} left{}", stage_, 100 * done, rough_time(left), ending));
}

}  // namespace perwatt
