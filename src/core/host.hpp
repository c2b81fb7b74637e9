#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/cpu_set.hpp"
#include "core/file.hpp"
#include "core/shared_library.hpp"

namespace perwatt {

/// The one way to the machine's sensors and controls, so that tests can stand in for it.
class Host {
 public:
  /// With a `sysroot`, /sys, /run and vendor libraries are looked up there and nowhere else.
  Host(std::optional<Path> sysroot, bool read_only);

  /// As PERWATT_SYSROOT and PERWATT_READ_ONLY say.
  static Host from_environment();

  [[nodiscard]] const std::optional<Path>& sysroot() const { return sysroot_; }
  [[nodiscard]] bool is_simulated() const { return sysroot_.has_value(); }
  [[nodiscard]] bool is_read_only() const { return read_only_; }
  [[nodiscard]] bool is_virtual_machine() const;

  /// Where an absolute path, such as /sys/class/powercap, lies on this host.
  [[nodiscard]] Path path(const Path& absolute) const;
  [[nodiscard]] SharedLibrary open_vendor_library(const std::string& file_name) const;

  /// Every hardware write goes through here. Throws Error if it is refused or fails.
  void write_setting(const Path& file, std::string_view value) const;

  [[nodiscard]] CpuSet online_cpus() const;
  /// The CPUs of this job. A job with all the real CPUs has all those of a simulated host too.
  [[nodiscard]] CpuSet job_cpus() const;

  /// Changes at each boot, when the hardware forgets its settings.
  [[nodiscard]] static std::string boot_id();

 private:
  std::optional<Path> sysroot_;
  bool read_only_;
};

}  // namespace perwatt
