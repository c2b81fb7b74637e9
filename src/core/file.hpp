#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace perwatt {

using Path = std::filesystem::path;

/// The text for an errno value.
[[nodiscard]] std::string error_text(int error);

/// Owns a file descriptor.
class File {
 public:
  File() = default;
  explicit File(int descriptor) : descriptor_(descriptor) {}
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~File();

  /// Opens with O_CLOEXEC. On failure the File is false and errno says why.
  static File open(const Path& path, int flags, unsigned mode = 0666);

  explicit operator bool() const { return descriptor_ >= 0; }
  [[nodiscard]] int descriptor() const { return descriptor_; }

  /// The whole file, from its start. On failure errno says why.
  [[nodiscard]] std::optional<std::string> read() const;
  /// Writes all of the text. On failure errno says why.
  [[nodiscard]] bool write(std::string_view text) const;

 private:
  int descriptor_ = -1;
};

/// The file's text without surrounding white space. On failure errno says why.
[[nodiscard]] std::optional<std::string> read_text(const Path& path);

/// The entries of `folder` whose names start with `prefix`, in version order (2 before 10). An
/// unreadable folder has none.
[[nodiscard]] std::vector<Path> list_folder(const Path& folder, std::string_view prefix);

}  // namespace perwatt
