#include "core/user.hpp"

#include <grp.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "core/parse.hpp"
#include "core/text.hpp"

namespace perwatt {
namespace {

constexpr gid_t no_group = 65534;

/// The system call is made directly, since glibc's setgroups changes every thread.
void set_groups_of_this_thread(const std::vector<gid_t>& groups) {
  ::syscall(SYS_setgroups, groups.size(), groups.data());
}

std::optional<User> find_invoking_user() {
  const auto uid = parse_integer(environment_variable("SUDO_UID").value_or(""));
  if (::geteuid() != 0 || !(uid > 0)) return std::nullopt;
  const auto gid = parse_integer(environment_variable("SUDO_GID").value_or(""));
  return user_with_id(*uid, gid);
}

}  // namespace

User user_with_id(uid_t uid, std::optional<gid_t> gid) {
  const passwd* account = ::getpwuid(uid);
  if (account == nullptr) return {.uid = uid, .gid = gid.value_or(no_group)};
  User user{.uid = uid,
            .gid = gid.value_or(account->pw_gid),
            .name = account->pw_name,
            .home = account->pw_dir};
  int count = 0;
  ::getgrouplist(user.name.c_str(), user.gid, nullptr, &count);
  user.groups.resize(count, user.gid);
  ::getgrouplist(user.name.c_str(), user.gid, user.groups.data(), &count);
  return user;
}

const std::optional<User>& invoking_user() {
  static const std::optional<User> user = find_invoking_user();
  return user;
}

std::optional<ucred> peer_credentials(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
  return peer;
}

bool become(const User& user) {
  return ::setgroups(user.groups.size(), user.groups.data()) == 0 && ::setgid(user.gid) == 0 &&
         ::setuid(user.uid) == 0;
}

UsersFileRights::UsersFileRights() {
  const auto& user = invoking_user();
  if (!user || ::setfsuid(user->uid) != 0) return;
  is_outermost_ = true;
  own_groups_.resize(::getgroups(0, nullptr));
  own_groups_.resize(::getgroups(static_cast<int>(own_groups_.size()), own_groups_.data()));
  set_groups_of_this_thread(user->groups);
  ::setfsgid(user->gid);
}

UsersFileRights::~UsersFileRights() {
  if (!is_outermost_) return;
  const int pending_error = errno;
  ::setfsuid(0);
  ::setfsgid(::getegid());
  set_groups_of_this_thread(own_groups_);
  errno = pending_error;
}

}  // namespace perwatt
