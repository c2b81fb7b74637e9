#include "core/output_file.hpp"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>

#include "core/environment.hpp"
#include "core/user.hpp"
#include "perwatt/errors.hpp"

namespace perwatt {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t typical_size = 128 << 10;

/// Our own stdout or stderr, if `file` is that. Replacing it would lose what is printed there.
File standard_stream(const struct stat& file) {
  for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat open {};
    if (::fstat(descriptor, &open) == 0 && open.st_dev == file.st_dev &&
        open.st_ino == file.st_ino) {
      return File{::fcntl(descriptor, F_DUPFD_CLOEXEC, 0)};
    }
  }
  return {};
}

/// Writes a temporary file beside `target`, and renames it if `then_replace`. On failure errno says
/// why, and nothing is left behind.
bool write_beside(const Path& target, std::string_view text, bool then_replace) {
  const Path draft =
      target.parent_path() / fmt::format(".perwatt-{:08x}.tmp", std::random_device{}());
  struct stat old {};
  const unsigned mode = ::stat(target.c_str(), &old) == 0 ? old.st_mode & 0777 : 0666;
  const File file = File::open(draft, O_WRONLY | O_CREAT | O_EXCL, mode);
  const bool done = file && file.write(text) &&
                    (!then_replace || (::fsync(file.descriptor()) == 0 &&
                                       std::rename(draft.c_str(), target.c_str()) == 0));
  const int error = errno;
  ::unlink(draft.c_str());
  errno = error;
  return done;
}

std::string cannot_write(const Path& path) {
  const std::string why = error_text(errno);
  return fmt::format("Cannot write {}: {}.", path.string(), why);
}

}  // namespace

OutputFile::OutputFile(Path path) : path_(std::move(path)) {
  const UsersFileRights as_user;
  struct stat file {};
  const bool exists = ::stat(path_.c_str(), &file) == 0;
  if (exists) stream_ = standard_stream(file);
  if (stream_) return;
  if (exists && !S_ISREG(file.st_mode)) {
    stream_ = File::open(path_, O_WRONLY);
    if (!stream_) throw InputError(cannot_write(path_));
    return;
  }
  std::error_code unreachable;
  target_ = fs::weakly_canonical(fs::absolute(path_), unreachable);
  errno = unreachable.value();
  if (unreachable || (exists && !File::open(target_, O_WRONLY)) ||
      !write_beside(target_, std::string(typical_size, ' '), false)) {
    throw InputError(cannot_write(path_));
  }
}

void OutputFile::write(std::string_view text) const {
  const UsersFileRights as_user;
  std::fflush(stdout);
  if (!(stream_ ? stream_.write(text) : write_beside(target_, text, true))) {
    throw Error(cannot_write(path_));
  }
}

Path user_folder(const char* variable, const char* under_home) {
  if (const auto chosen = users_variable(variable)) return Path{*chosen} / "perwatt";
  // A batch job may be started with no HOME, or with one that its nodes do not have.
  Path home = users_variable("HOME").value_or("");
  std::error_code absent;
  if (!is_directory(home, absent)) home = invoking_user().value_or(user_with_id(::geteuid())).home;
  if (!is_directory(home, absent))
    throw Error(fmt::format("There is no home folder, and {} is not set.", variable));
  return home / under_home / "perwatt";
}

std::string unique_stamp() {
  return fmt::format("{:%Y%m%d-%H%M%S}-{:04x}", fmt::gmtime(std::time(nullptr)),
                     std::random_device{}() & 0xFFFF);
}

}  // namespace perwatt
