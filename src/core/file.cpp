#include "core/file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "core/text.hpp"

namespace perwatt {

std::string error_text(int error) { return std::generic_category().message(error); }

File::~File() {
  const int pending_error = errno;
  if (descriptor_ >= 0) ::close(descriptor_);
  errno = pending_error;
}

File File::open(const Path& path, int flags, unsigned mode) {
  return File{::open(path.c_str(), flags | O_CLOEXEC, mode)};
}

std::optional<std::string> File::read() const {
  std::string text;
  std::array<char, 4096> buffer;
  for (;;) {
    const auto count =
        ::pread(descriptor_, buffer.data(), buffer.size(), static_cast<off_t>(text.size()));
    if (count < 0) return std::nullopt;
    if (count == 0) return text;
    text.append(buffer.data(), count);
  }
}

bool File::write(std::string_view text) const {
  while (!text.empty()) {
    const auto count = ::write(descriptor_, text.data(), text.size());
    if (count < 0) return false;
    text.remove_prefix(count);
  }
  return true;
}

std::optional<std::string> read_text(const Path& path) {
  const File file = File::open(path, O_RDONLY);
  const auto text = file ? file.read() : std::nullopt;
  if (!text) return std::nullopt;
  return std::string{trim(*text)};
}

std::vector<Path> list_folder(const Path& folder, std::string_view prefix) {
  std::vector<Path> entries;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable)) {
    if (entry.path().filename().string().starts_with(prefix)) entries.push_back(entry.path());
  }
  std::ranges::sort(
      entries, [](const Path& a, const Path& b) { return ::strverscmp(a.c_str(), b.c_str()) < 0; });
  return entries;
}

}  // namespace perwatt
