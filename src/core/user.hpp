#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace perwatt {

struct User {
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
  /// Empty for a number with no account.
  std::string name;
  std::string home;
};

/// Without an account, the user has only `gid`, or else no group of note.
[[nodiscard]] User user_with_id(uid_t uid, std::optional<gid_t> gid = {});

/// Whoever ran sudo, if this process is root by that way. Root's rights are for the sensors and
/// knobs alone: commands run as this user, and files are written as this user.
[[nodiscard]] const std::optional<User>& invoking_user();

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
