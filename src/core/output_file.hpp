#pragma once

#include <string_view>

#include "core/file.hpp"

namespace perwatt {

/// A file that a result will go to. It is replaced atomically, so a reader finds either what was
/// there or the whole result. A pipe, device or /dev/stdout is written to instead.
/// Under sudo it is written with the rights of the invoking user, who then owns it.
class OutputFile {
 public:
  /// Throws InputError if the file cannot be written, so that no run is spent in vain.
  explicit OutputFile(Path path);

  void write(std::string_view text) const;

  [[nodiscard]] const Path& path() const { return path_; }
  /// What is written to a stream cannot be replaced later.
  [[nodiscard]] bool is_stream() const { return static_cast<bool>(stream_); }

 private:
  Path path_;
  Path target_;
  File stream_;
};

/// perwatt's folder below the one that an XDG variable names, or else below ~/`under_home`.
[[nodiscard]] Path user_folder(const char* variable, const char* under_home);

/// The UTC time and four random hex digits, for naming a new file.
[[nodiscard]] std::string unique_stamp();

}  // namespace perwatt
