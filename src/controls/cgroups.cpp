#include "controls/cgroups.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "core/text.hpp"

namespace perwatt {
namespace {

constexpr const char* cgroup_mount = "/sys/fs/cgroup";

/// The folder of the process in each hierarchy, by its controllers. Version 2 lists none.
std::map<std::string, Path> cgroup_folders(pid_t process) {
  std::map<std::string, Path> folders;
  const auto lines = read_text(fmt::format("/proc/{}/cgroup", process)).value_or("");
  for (const std::string& line : split(lines, '\n')) {
    const auto first = line.find(':');
    const auto second = line.find(':', first + 1);
    const std::string controllers = line.substr(first + 1, second - first - 1);
    Path mount = Path{cgroup_mount} / replaced(controllers, "name=", "");
    if (controllers.empty() && exists(mount / "unified")) mount /= "unified";
    folders[controllers] = mount / Path{line.substr(second + 1)}.relative_path();
  }
  return folders;
}

Path cpuset_folder(pid_t process) {
  auto folders = cgroup_folders(process);
  return folders.contains("cpuset") ? folders["cpuset"] : folders[""];
}

}  // namespace

bool join_cgroups_of(pid_t process) {
  const auto theirs = cgroup_folders(process);
  auto ours = cgroup_folders(::getpid());
  for (const auto& [controllers, folder] : theirs) {
    if (ours[controllers] == folder) continue;
    const File members = File::open(folder / "cgroup.procs", O_WRONLY);
    if (!members || !members.write(std::to_string(::getpid()))) return false;
  }
  return theirs.size() == ours.size();
}

std::optional<Path> batch_job_cgroup(pid_t process) {
  Path folder;
  for (const Path& name : cpuset_folder(process)) {
    folder /= name;
    if (name.string().starts_with("job_")) return folder;
  }
  return std::nullopt;
}

CpuSet cpuset_of(pid_t process) {
  Path folder = batch_job_cgroup(process).value_or(cpuset_folder(process));
  if (folder.empty()) return {};
  // In version 2 a cgroup has the file only if its parent has switched the controller on.
  for (; folder.has_relative_path(); folder = folder.parent_path()) {
    for (const char* file : {"cpuset.cpus.effective", "cpuset.effective_cpus"}) {
      if (exists(folder / file)) return read_cpu_set(folder / file);
    }
  }
  return read_cpu_set("/sys/devices/system/cpu/online");
}

}  // namespace perwatt
