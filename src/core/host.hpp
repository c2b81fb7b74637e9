#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/cpu_set.hpp"
#include "core/file.hpp"
#include "core/job.hpp"
#include "core/shared_library.hpp"
#include "perwatt/errors.hpp"

namespace perwatt {

/// Thrown when a write to a sysfs setting fails.
class WriteError : public Error {
 public:
  WriteError(const std::string& message, int cause) : Error(message), error_number(cause) {}

  int error_number;
};

/// All access to the machine's sensors and controls goes through a Host, so that tests can fake it.
class Host {
 public:
  /// With a `sysroot`, /sys, /dev, /run and vendor libraries are looked up there and nowhere else.
  Host(std::optional<Path> sysroot, bool read_only);

  /// Takes its arguments from PERWATT_SYSROOT and PERWATT_READ_ONLY.
  static Host from_environment();

  [[nodiscard]] const std::optional<Path>& sysroot() const { return sysroot_; }
  [[nodiscard]] bool is_simulated() const { return sysroot_.has_value(); }
  [[nodiscard]] bool is_read_only() const { return read_only_; }
  [[nodiscard]] bool is_virtual_machine() const;

  /// Where an absolute path, such as /sys/class/powercap, lies on this host.
  [[nodiscard]] Path path(const Path& absolute) const;
  /// Where /sys/devices/system/cpu/cpuN lies on this host.
  [[nodiscard]] Path cpu_folder(int cpu) const;
  [[nodiscard]] SharedLibrary open_vendor_library(const std::string& file_name) const;

  /// A counter of the kernel's perf subsystem, for all that runs on one CPU; reading gives 8 bytes.
  /// Under a sysroot it is the file dev/perf_event/TYPE.CONFIG.CPU. On failure errno says why.
  [[nodiscard]] File open_perf_counter(unsigned type, std::uint64_t config, int cpu) const;

  /// Every hardware write is allowed or refused here. Throws Error, naming `what`, if it is
  /// refused.
  void permit_write(std::string_view what) const;
  /// Throws WriteError if the write fails.
  void write_setting(const Path& file, std::string_view value) const;

  /// Until `with_job` gives another, the job is this process alone.
  [[nodiscard]] const Job& job() const { return job_; }
  [[nodiscard]] Host with_job(Job job) const;

  [[nodiscard]] CpuSet online_cpus() const;
  /// The CPUs to which the job's ranks are bound. Ranks with all the real CPUs have all those of a
  /// simulated host too.
  [[nodiscard]] CpuSet work_cpus() const;
  /// All CPUs that are this job's.
  [[nodiscard]] CpuSet job_cpus() const;
  /// The job's CPUs that no other step of the job may be using.
  [[nodiscard]] CpuSet step_cpus() const { return job_.is_partial_step ? work_cpus() : job_cpus(); }

  /// The host's name; under a sysroot, that in etc/hostname there, or else the folder's.
  [[nodiscard]] std::string node_name() const;

  /// Identifies the machine even where two have the same host name.
  [[nodiscard]] std::string node_id() const { return boot_id() + sysroot_.value_or("").string(); }

  /// Changes at each boot, when the hardware forgets its settings.
  [[nodiscard]] static std::string boot_id();

 private:
  std::optional<Path> sysroot_;
  bool read_only_;
  Job job_{{RankResources::of_this_process(path("/"))}};
};

}  // namespace perwatt
