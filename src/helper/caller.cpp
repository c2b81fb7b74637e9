#include "helper/caller.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <grp.h>
#include <unistd.h>

#include <cctype>

#include "controls/cgroups.hpp"
#include "core/job.hpp"
#include "core/user.hpp"
#include "helper/other_users.hpp"
#include "perwatt/errors.hpp"

namespace perwatt::helper {
namespace {

/// The GPUs' device files, without those that all users share, such as /dev/nvidiactl.
std::set<std::string> files_of_single_gpus() {
  auto files = RankResources::of_this_process("/").gpu_files;
  std::erase_if(files, [](const std::string& file) { return std::isdigit(file.back()) == 0; });
  return files;
}

/// Some sites give a job its GPUs by the owner or the mode of their files.
std::set<std::string> denied_to(const User& user, std::set<std::string> files) {
  if (files.empty()) return files;
  const bool has_rights = ::setgroups(user.groups.size(), user.groups.data()) == 0 &&
                          ::setegid(user.gid) == 0 && ::seteuid(user.uid) == 0;
  std::erase_if(files, [&](const std::string& file) {
    return has_rights && ::faccessat(AT_FDCWD, file.c_str(), R_OK | W_OK, AT_EACCESS) == 0;
  });
  if (::seteuid(0) != 0 || ::setegid(0) != 0 || ::setgroups(0, nullptr) != 0)
    throw Error("Cannot become root again.");
  return files;
}

}  // namespace

std::optional<Caller> caller_on(int socket, uid_t user) {
  const auto peer = peer_credentials(socket);
  if (!peer || peer->uid != user) return std::nullopt;
  Caller caller{.uid = user, .cgroups = cgroups_of(peer->pid)};
  if (!join_cgroups(caller.cgroups)) return std::nullopt;
  caller.cpus = cpuset_of(::getpid());
  caller.are_cpus_reserved =
      batch_job_cgroup(::getpid()) &&
      !difference(read_cpu_set("/sys/devices/system/cpu/online"), caller.cpus).empty();
  caller.gpu_files = files_of_single_gpus();
  caller.denied_gpu_files = denied_to(user_with_id(user), caller.gpu_files);
  for (const std::string& file : caller.denied_gpu_files) caller.gpu_files.erase(file);
  // The caller may have ended, and its number have passed to another user's process.
  if (owner_of_process(fmt::format("/proc/{}", peer->pid)) != user) return std::nullopt;
  return caller;
}

}  // namespace perwatt::helper
