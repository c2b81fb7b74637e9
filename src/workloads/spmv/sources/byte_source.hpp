#pragma once

#include <memory>
#include <string>

#include "core/input_file.hpp"

struct archive;

namespace perwatt::spmv {

/// The bytes of a matrix file: plain or gzip, alone or as NAME/NAME.mtx in a tar archive, which is
/// how the SuiteSparse collection packs it. Faults are InputError.
class ByteSource {
 public:
  explicit ByteSource(Path file);

  /// Reads fewer than `count` bytes only at the end of the file, or where it is damaged.
  std::size_t read(char* to, std::size_t count);

  /// Reads the rest of the file, in order to test its checksum.
  [[nodiscard]] bool is_damaged();

 private:
  void find_matrix_in_archive();

  InputFile file_;
  /// What was read to tell an archive from text, and then the archive's buffer.
  std::string ahead_;
  bool is_ahead_unread_ = true;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
  bool is_archive_damaged_ = false;
};

}  // namespace perwatt::spmv
