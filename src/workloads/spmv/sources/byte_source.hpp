#pragma once

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <memory>
#include <string>

#include "core/input_file.hpp"
#include "perwatt/errors.hpp"

namespace perwatt::spmv {

/// The bytes of a matrix file: plain or gzip, alone or as NAME/NAME.mtx in a tar archive, which is
/// how the SuiteSparse collection packs it. Faults are InputError.
class ByteSource {
 public:
  /// zlib inflates, since libarchive does not check gzip's checksum.
  explicit ByteSource(Path file) : file_(std::move(file)), archive_(nullptr, archive_read_free) {
    ahead_.resize(512);
    ahead_.resize(file_.read(ahead_.data(), ahead_.size()));
    if (ahead_.size() == 512 && ahead_.compare(257, 5, "ustar") == 0) find_matrix_in_archive();
  }

  /// Reads fewer than `count` bytes only at the end of the file, or where it is damaged.
  std::size_t read(char* to, std::size_t count) {
    std::size_t done = 0;
    if (!archive_) {
      done = ahead_.copy(to, count);
      ahead_.erase(0, done);
      return done + file_.read(to + done, count - done);
    }
    for (la_ssize_t got = 1; got > 0 && done < count; done += std::max<la_ssize_t>(got, 0)) {
      got = archive_read_data(archive_.get(), to + done, count - done);
      if (got < 0) is_archive_damaged_ = true;
    }
    return done;
  }

  /// Reads the rest of the file, in order to test its checksum.
  [[nodiscard]] bool is_damaged() {
    ahead_.resize(1 << 16);
    while (file_.read(ahead_.data(), ahead_.size()) == ahead_.size()) {
    }
    return is_archive_damaged_ || file_.is_damaged();
  }

 private:
  void find_matrix_in_archive() {
    archive_.reset(archive_read_new());
    archive_read_support_format_tar(archive_.get());
    const auto refill = [](archive* /*reader*/, void* self, const void** block) -> la_ssize_t {
      auto& source = *static_cast<ByteSource*>(self);
      std::string& bytes = source.ahead_;
      if (!std::exchange(source.is_ahead_unread_, false)) {
        bytes.resize(1 << 18);
        bytes.resize(source.file_.read(bytes.data(), bytes.size()));
      }
      *block = bytes.data();
      return std::ssize(bytes);
    };
    archive_entry* entry = nullptr;
    if (archive_read_open(archive_.get(), this, nullptr, refill, nullptr) == ARCHIVE_OK) {
      for (int status = 0;
           (status = archive_read_next_header(archive_.get(), &entry)) == ARCHIVE_OK ||
           status == ARCHIVE_WARN;) {
        const Path member = Path{archive_entry_pathname(entry)}.lexically_normal();
        if (member.filename() == member.parent_path().filename().concat(".mtx")) return;
      }
    }
    throw InputError(fmt::format(
        "{}: {}.", file_.path().string(),
        file_.is_damaged() ? damage_fault : "the archive holds no NAME/NAME.mtx; unpack it"));
  }

  InputFile file_;
  /// What was read to tell an archive from text, and then the archive's buffer.
  std::string ahead_;
  bool is_ahead_unread_ = true;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
  bool is_archive_damaged_ = false;
};

}  // namespace perwatt::spmv
