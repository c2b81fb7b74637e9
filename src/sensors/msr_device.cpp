#include "sensors/msr_device.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

namespace perwatt {

MsrDevice::MsrDevice(const Host& host, int cpu) {
  for (const char* device : {"msr_safe", "msr"}) {
    if (File file = File::open(host.path(fmt::format("/dev/cpu/{}/{}", cpu, device)), O_RDONLY)) {
      routes_.push_back(std::make_shared<File>(std::move(file)));
    } else if (errno != ENOENT) {
      error_ = errno;
    }
  }
  if (!routes_.empty()) error_ = 0;
}

std::optional<std::uint64_t> MsrDevice::read(std::uint32_t address) const {
  std::uint64_t value = 0;
  for (const auto& route : routes_) {
    if (::pread(route->descriptor(), &value, sizeof value, address) == sizeof value) return value;
  }
  return std::nullopt;
}

}  // namespace perwatt
