#include "controls/node_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

#include "core/text.hpp"
#include "core/units.hpp"
#include "core/wait.hpp"

namespace perwatt {
namespace {

constexpr Seconds lock_timeout{10};

File open_anchor(const Host& host) {
  File anchor = File::open(host.path("/sys"), O_RDONLY | O_DIRECTORY);
  return anchor ? std::move(anchor) : File::open(host.path("/"), O_RDONLY | O_DIRECTORY);
}

struct flock byte_of(const SavedState& state, short type) {
  return {.l_type = type,
          .l_whence = SEEK_SET,
          .l_start = static_cast<off_t>(digest(state.device) >> 2),
          .l_len = 1};
}

}  // namespace

NodeLock::NodeLock(const Host& host) : file_(open_anchor(host)) {
  const auto is_decided = [&] {
    is_held_ = ::flock(file_.descriptor(), LOCK_EX | LOCK_NB) == 0;
    return is_held_ || errno != EWOULDBLOCK;
  };
  wait_until(is_decided, lock_timeout, Seconds{0.002});
}

// A folder takes only read locks, which do not exclude each other. So each device is one byte,
// which is first tested for anyone else's lock; the NodeLock makes the two steps one.
Claim::Claim(const Host& host, const std::vector<SavedState>& devices, const NodeLock& /*lock*/)
    : file_(open_anchor(host)) {
  for (const SavedState& state : devices) {
    struct flock other = byte_of(state, F_WRLCK);
    if (::fcntl(file_.descriptor(), F_OFD_GETLK, &other) == 0 && other.l_type != F_UNLCK) {
      contested_ = state.device;
      return;
    }
  }
  for (const SavedState& state : devices) {
    struct flock own = byte_of(state, F_RDLCK);
    ::fcntl(file_.descriptor(), F_OFD_SETLK, &own);
  }
}

}  // namespace perwatt
