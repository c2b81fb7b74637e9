#include "report/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>

namespace perwatt {
namespace {

void show(const std::string& line) {
  if (shows_progress()) std::fputs(("\r\x1b[K" + line).c_str(), stderr);
}

}  // namespace

bool shows_progress() { return ::isatty(STDERR_FILENO) != 0; }

ProgressLine::~ProgressLine() { show(""); }

void ProgressLine::begin(std::string stage) {
  stage_ = std::move(stage);
  start_ = now();
  show(stage_);
}

void ProgressLine::update(double done) const {
  if (done <= 0) return;
  const double left = (now() - start_).value * (1 - done) / done;
  show(fmt::format("{}: {:.0f}%, {:.0f} s left", stage_, 100 * done, std::ceil(left)));
}

}  // namespace perwatt
