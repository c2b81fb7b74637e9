#include "controls/cgroups.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/parse.hpp"
#include "core/process_tree.hpp"
#include "core/text.hpp"

namespace perwatt {
namespace {

constexpr const char* cgroup_mount = "/sys/fs/cgroup";

Path cpuset_folder(pid_t process) {
  auto folders = cgroups_of(process);
  return folders.contains("cpuset") ? folders["cpuset"] : folders[""];
}

bool is_slurm_job(const Path& folder) {
  const std::string name = folder.filename();
  struct stat status {};
  return name.starts_with("job_") && parse_integer(name.substr(4)) &&
         ::lstat(folder.c_str(), &status) == 0 && status.st_uid == 0;
}

}  // namespace

Cgroups cgroups_of(pid_t process) {
  Cgroups folders;
  for (const auto& [controllers, path] :
       read_cgroup_paths(fmt::format("/proc/{}/cgroup", process))) {
    Path mount = Path{cgroup_mount} / replaced(controllers, "name=", "");
    if (controllers.empty() && exists(mount / "unified")) mount /= "unified";
    folders[controllers] = mount / path;
  }
  return folders;
}

bool join_cgroups(const Cgroups& wanted) {
  auto ours = cgroups_of(::getpid());
  for (const auto& [controllers, folder] : wanted) {
    if (ours[controllers] == folder) continue;
    const File members = File::open(folder / "cgroup.procs", O_WRONLY);
    if (!members || !members.write(std::to_string(::getpid()))) return false;
  }
  return wanted.size() == ours.size();
}

bool leave_jobs_cgroups() { return join_cgroups(cgroups_of(1)); }

std::optional<Path> batch_job_cgroup(pid_t process) {
  Path folder;
  for (const Path& name : cpuset_folder(process)) {
    folder /= name;
    if (is_slurm_job(folder)) return folder;
  }
  return std::nullopt;
}

CpuSet cpuset_of(pid_t process) {
  Path folder = batch_job_cgroup(process).value_or(cpuset_folder(process));
  if (folder.empty()) return {};
  // In version 2 a cgroup has the file only if its parent has switched the controller on.
  for (; folder.has_relative_path(); folder = folder.parent_path()) {
    if (auto cpus = read_effective_cpus(folder)) return std::move(*cpus);
  }
  return read_cpu_set("/sys/devices/system/cpu/online");
}

}  // namespace perwatt
