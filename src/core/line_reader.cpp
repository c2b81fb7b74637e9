#include "core/line_reader.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/text.hpp"
#include "perwatt/errors.hpp"

namespace perwatt {
namespace {

constexpr std::size_t block_size = 1 << 16;
constexpr std::size_t longest_line = 16 << 20;

}  // namespace

void fail_at(const Path& file, long line, const std::string& fault) {
  throw InputError(fmt::format("{}, line {}: {}.", file.string(), line, printable(fault)));
}

LineReader::LineReader(Path file) : file_(std::move(file)) {
  refill();
  if (block_.starts_with("\x89HDF")) fail_at(path(), 1, "this is HDF5, and not text");
  // UTF-16, archives and spreadsheets all have a zero byte this early.
  if (block_.find('\0') < 16) fail_at(file_.path(), 1, "this is not UTF-8 text; save it as such");
  if (block_.starts_with("\uFEFF")) used_ = 3;
}

bool LineReader::refill() {
  block_.resize(block_size);
  const std::size_t count = file_.read(block_.data(), block_.size());
  if (count == 0 && file_.is_damaged()) fail_at(file_.path(), number_ + 1, damage_fault);
  block_.resize(count);
  used_ = 0;
  return count > 0;
}

bool LineReader::next(std::string& line) {
  line.clear();
  bool is_ended = false;
  while (!is_ended && (used_ < block_.size() || refill())) {
    if (std::exchange(follows_return_, false) && block_[used_] == '\n') ++used_;
    const auto rest = std::string_view{block_}.substr(used_);
    const auto up_to_newline = rest.substr(0, rest.find('\n'));
    const auto text = up_to_newline.substr(0, up_to_newline.find('\r'));
    line.append(text);
    is_ended = text.size() < rest.size();
    follows_return_ = is_ended && rest[text.size()] == '\r';
    used_ += text.size() + (is_ended ? 1 : 0);
    if (line.size() > longest_line) fail_at(file_.path(), number_ + 1, "it is longer than 16 MiB");
  }
  if (!is_ended && line.empty()) return false;
  if (line.find("\u00A0") != std::string::npos) line = replaced(line, "\u00A0", " ");
  ++number_;
  return true;
}

}  // namespace perwatt
