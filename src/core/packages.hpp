#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/host.hpp"

namespace perwatt {

/// Where a CPU sits. A number that the kernel does not give is 0.
struct CpuPlace {
  long package = 0;
  long die = 0;

  auto operator<=>(const CpuPlace&) const = default;  // NOLINT(modernize-use-nullptr)
};

[[nodiscard]] CpuPlace place_of_cpu(const Host& host, int cpu);

/// These CPUs and the other hardware threads of their cores.
[[nodiscard]] CpuSet whole_cores(const Host& host, const CpuSet& cpus);

/// The package of each online CPU for which the kernel names one. Outside x86 the kernel's ids may
/// be offsets into a firmware table, such as 36 and 2364, so there they are numbered from 0.
[[nodiscard]] std::map<int, long> packages_by_cpu(const Host& host);

/// The package that a PCI device is attached to, from its folder in sysfs. None if the kernel
/// does not say, or names CPUs of several packages.
[[nodiscard]] std::optional<long> package_of_device(const Host& host, const Path& device);

/// The online CPUs that are not the job's, by package.
class OtherJobs {
 public:
  explicit OtherJobs(const Host& host);

  [[nodiscard]] bool are_on_node() const { return !all_.empty(); }
  [[nodiscard]] const CpuSet& on_node() const { return all_; }
  [[nodiscard]] CpuSet on_package(long package) const;
  /// False only if the job is known to have no CPU there.
  [[nodiscard]] bool job_uses(long package) const;

 private:
  CpuSet all_;
  std::map<long, CpuSet> by_package_;
  std::set<long> jobs_packages_;
};

/// An x86 processor's maker and model, as the kernel identifies it.
struct CpuModel {
  bool is_amd = false;
  long family = 0;
  long model = 0;
};

[[nodiscard]] std::optional<CpuModel> cpu_model(const Host& host);

}  // namespace perwatt
