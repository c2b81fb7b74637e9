#pragma once

#include <sys/types.h>

#include <sys/socket.h>
#include <optional>
#include <string>
#include <vector>

namespace perwatt {

struct User {
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
  /// The name and home are empty for a UID that has no account.
  std::string name;
  std::string home;
};

/// A UID that has no account gets the group `gid`, or else nogroup, and no other groups.
[[nodiscard]] User user_with_id(uid_t uid, std::optional<gid_t> gid = {});

/// Whoever ran sudo, if this process is root by that way. Root's rights are for the sensors and
/// knobs alone: commands run as this user, and files are written as this user.
[[nodiscard]] const std::optional<User>& invoking_user();

/// The process that made the other end of a Unix socket, as the kernel recorded it.
[[nodiscard]] std::optional<ucred> peer_credentials(int socket);

/// Gives up root for good. Safe between fork and exec.
[[nodiscard]] bool become(const User& user);

/// While it lives, this thread has the invoking user's rights to files, if there is such a user.
class UsersFileRights {
 public:
  UsersFileRights();
  UsersFileRights(const UsersFileRights&) = delete;
  UsersFileRights& operator=(const UsersFileRights&) = delete;
  ~UsersFileRights();

 private:
  bool is_outermost_ = false;
  std::vector<gid_t> own_groups_;
};

}  // namespace perwatt
