#include "helper/other_users.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/nsfs.h>
#include <pwd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cctype>

#include "controls/cgroups.hpp"
#include "core/parse.hpp"

namespace perwatt::helper {
namespace {

constexpr uid_t first_ordinary_user = 1000;
constexpr uid_t nobody = 65534;

/// systemd's dynamic users have UIDs that sites also give to people, so its list is consulted.
bool is_system_account(uid_t uid) {
  return uid < first_ordinary_user || uid == nobody ||
         exists(Path{fmt::format("/run/systemd/dynamic-uid/{}", uid)});
}

bool is_in_batch_job(const Path& process) {
  return batch_job_cgroup(std::stoi(process.filename())).has_value();
}

/// Who made the outermost user namespace around a process, or root if there is none. The processes
/// of a rootless container have other numbers than their user's.
uid_t owner_of_container(const Path& process) {
  uid_t owner = 0;
  File space = File::open(process / "ns/user", O_RDONLY);
  while (File parent{::ioctl(space.descriptor(), NS_GET_PARENT)}) {
    ::ioctl(space.descriptor(), NS_GET_OWNER_UID, &owner);
    space = std::move(parent);
  }
  return owner;
}

/// A process shows as a zombie once its first thread has ended, even while others run.
bool has_ended(const Path& process) {
  return read_field(process / "status", "State:").value_or("Z").starts_with('Z') &&
         list_folder(process / "task", "").size() <= 1;
}

/// A container has files of its own for the same devices, so they are compared by number.
std::optional<dev_t> device_number(const Path& file) {
  struct stat status {};
  if (::stat(file.c_str(), &status) != 0 || !S_ISCHR(status.st_mode)) return std::nullopt;
  return status.st_rdev;
}

}  // namespace

std::optional<uid_t> owner_of_process(const Path& folder) {
  struct stat status {};
  return ::stat(folder.c_str(), &status) == 0 ? std::optional{status.st_uid} : std::nullopt;
}

OtherUsers::OtherUsers(uid_t caller, const std::set<std::string>& service_users) {
  std::set<uid_t> services;
  for (const std::string& name : service_users) {
    if (const passwd* account = ::getpwnam(name.c_str())) services.insert(account->pw_uid);
  }
  for (const Path& process : list_folder("/proc", "")) {
    if (std::isdigit(process.filename().string()[0]) == 0) continue;
    const uid_t owner = owner_of_process(process).value_or(0);
    if (owner == 0 || owner == caller) continue;
    if ((is_system_account(owner) || services.contains(owner)) && !is_in_batch_job(process))
      continue;
    if (!has_ended(process) && owner_of_container(process) != caller) processes_.push_back(process);
  }
}

CpuSet OtherUsers::cpus(bool only_of_batch_jobs) const {
  CpuSet cpus;
  for (const Path& process : processes_) {
    if (only_of_batch_jobs && !is_in_batch_job(process)) continue;
    for (const Path& thread : list_folder(process / "task", ""))
      cpus.merge(affinity_mask(std::stoi(thread.filename())));
  }
  return cpus;
}

std::optional<std::string> OtherUsers::open_among(const std::set<std::string>& files) const {
  std::set<std::optional<dev_t>> open;
  for (const Path& process : processes_) {
    for (const Path& descriptor : list_folder(process / "fd", "")) {
      // A file elsewhere may lie on a file system that makes root wait.
      std::error_code closed;
      if (read_symlink(descriptor, closed).string().starts_with("/dev/"))
        open.insert(device_number(descriptor));
    }
  }
  open.erase(std::nullopt);
  const auto found = std::ranges::find_if(
      files, [&](const std::string& file) { return open.contains(device_number(file)); });
  return found == files.end() ? std::nullopt : std::optional{*found};
}

}  // namespace perwatt::helper
