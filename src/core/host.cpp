#include "core/host.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "core/text.hpp"

namespace perwatt {
namespace {

constexpr const char* sysfs_cpus = "/sys/devices/system/cpu";

}  // namespace

Host::Host(std::optional<Path> sysroot, bool read_only)
    : sysroot_(std::move(sysroot)), read_only_(read_only) {}

Host Host::from_environment() {
  std::optional<Path> sysroot;
  if (const auto folder = environment_variable("PERWATT_SYSROOT")) {
    if (!std::filesystem::is_directory(*folder)) {
      throw InputError(fmt::format("PERWATT_SYSROOT is {}, which is not a folder.", *folder));
    }
    sysroot = std::filesystem::absolute(*folder);
  }
  return {sysroot, environment_variable("PERWATT_READ_ONLY").value_or("0") != "0"};
}

bool Host::is_virtual_machine() const {
  return !is_simulated() &&
         read_text("/proc/cpuinfo").value_or("").find(" hypervisor") != std::string::npos;
}

Path Host::path(const Path& absolute) const {
  return sysroot_ ? *sysroot_ / absolute.relative_path() : absolute;
}

Path Host::cpu_folder(int cpu) const { return path(sysfs_cpus) / fmt::format("cpu{}", cpu); }

SharedLibrary Host::open_vendor_library(const std::string& file_name) const {
  return SharedLibrary{sysroot_ ? (*sysroot_ / "lib" / file_name).string() : file_name};
}

File Host::open_perf_counter(unsigned type, std::uint64_t config, int cpu) const {
  if (sysroot_) {
    return File::open(path(fmt::format("/dev/perf_event/{}.{}.{}", type, config, cpu)), O_RDONLY);
  }
  perf_event_attr event{.type = type, .size = sizeof(perf_event_attr), .config = config};
  return File{
      static_cast<int>(::syscall(SYS_perf_event_open, &event, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC))};
}

void Host::permit_write(std::string_view what) const {
  if (read_only_) throw Error(fmt::format("PERWATT_READ_ONLY forbids changing {}.", what));
}

void Host::write_setting(const Path& file, std::string_view value) const {
  permit_write(file.string());
  const File setting = File::open(file, O_WRONLY | O_TRUNC);
  if (!setting || !setting.write(fmt::format("{}\n", value))) {
    const int cause = errno;
    throw WriteError(
        fmt::format("Cannot write {} to {}: {}.", value, file.string(), error_text(cause)), cause);
  }
}

Host Host::with_job(Job job) const {
  Host host = *this;
  host.job_ = std::move(job);
  return host;
}

std::string Host::node_name() const {
  if (sysroot_) {
    return read_text(path("/etc/hostname")).value_or(canonical(*sysroot_).filename());
  }
  utsname system{};
  ::uname(&system);
  return system.nodename;
}

CpuSet Host::online_cpus() const {
  CpuSet online = read_cpu_set(path(sysfs_cpus) / "online");
  return online.empty() ? affinity_mask() : online;
}

CpuSet Host::work_cpus() const {
  CpuSet mask;
  for (const RankResources& rank : job_.rank_resources)
    mask.insert(rank.cpus.begin(), rank.cpus.end());
  const bool has_every_cpu = difference(read_cpu_set(Path{sysfs_cpus} / "online"), mask).empty();
  return has_every_cpu ? online_cpus() : mask;
}

CpuSet Host::job_cpus() const {
  if (job_.has_whole_node) return online_cpus();
  return job_.allocated_cpus.empty() ? work_cpus() : job_.allocated_cpus;
}

std::string Host::boot_id() { return read_text("/proc/sys/kernel/random/boot_id").value_or(""); }

}  // namespace perwatt
