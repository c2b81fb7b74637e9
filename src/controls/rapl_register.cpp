#include "controls/rapl_register.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>

#include "core/packages.hpp"

namespace perwatt {
namespace {

constexpr off_t package_power_limit = 0x610;

std::optional<int> cpu_in(const Host& host, const powercap::Zone& zone) {
  for (const int cpu : host.online_cpus()) {
    const CpuPlace place = place_of_cpu(host, cpu);
    const auto package = fmt::format("package-{}", place.package);
    if (zone.name == package || zone.name == fmt::format("{}-die-{}", package, place.die))
      return cpu;
  }
  return std::nullopt;
}

}  // namespace

RaplRegister::RaplRegister(const Host& host, const powercap::Zone& zone) : host_(host) {
  const auto cpu = cpu_in(host, zone);
  if (!cpu) return;
  for (const char* name : {"msr_safe", "msr"}) {
    device_ = File::open(host.path(fmt::format("/dev/cpu/{}/{}", *cpu, name)), O_RDWR);
    is_denied_ = is_denied_ || (!device_ && (errno == EACCES || errno == EPERM));
    if (read()) return;
  }
}

std::optional<std::uint64_t> RaplRegister::read() const {
  std::uint64_t value = 0;
  const auto size = ::pread(device_.descriptor(), &value, sizeof value, package_power_limit);
  return size == sizeof value ? std::optional{value} : std::nullopt;
}

void RaplRegister::set_switches(std::uint64_t bits) const {
  const auto found = read();
  if (!found) throw Error("Cannot read the package's limit register, MSR 0x610.");
  const std::uint64_t wanted = (*found & ~switch_bits) | (bits & switch_bits);
  if (wanted == *found) return;
  host_.permit_write("the package's limit register");
  // msr-safe silently drops the bits that its allowlist forbids, so the value is read back.
  if (::pwrite(device_.descriptor(), &wanted, sizeof wanted, package_power_limit) < 0 ||
      read() != wanted) {
    throw Error("The kernel does not allow a write to the package's limit register, MSR 0x610.");
  }
}

}  // namespace perwatt
