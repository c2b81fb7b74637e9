#pragma once

#include <memory>
#include <string>

#include "core/file.hpp"

struct gzFile_s;

namespace perwatt {

/// The bytes of a user's file or pipe, inflated if they are gzip.
class InputFile {
 public:
  /// This and `read` throw InputError if a system call fails.
  explicit InputFile(Path path);

  /// Returns fewer than `count` bytes only at the end of the file or of its intact part.
  std::size_t read(char* to, std::size_t count);

  [[nodiscard]] const Path& path() const { return path_; }
  /// Whether the compressed data ended early or failed its checksum.
  [[nodiscard]] bool is_damaged() const { return is_damaged_; }

 private:
  [[noreturn]] void fail_to_read() const;

  Path path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> stream_;
  bool is_damaged_ = false;
};

constexpr const char* damage_fault = "the compressed data are damaged or cut short";

}  // namespace perwatt
