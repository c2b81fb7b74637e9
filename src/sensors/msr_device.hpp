#pragma once

#include <cerrno>
#include <cstdint>
#include <memory>
#include <optional>

#include "core/host.hpp"

namespace perwatt {

/// One CPU's model-specific registers, for reading: through msr-safe where that lists the
/// register, else through the kernel's msr driver.
class MsrDevice {
 public:
  MsrDevice(const Host& host, int cpu);

  [[nodiscard]] std::optional<std::uint64_t> read(std::uint32_t address) const;
  /// Why neither device opened, as an errno value; 0 if one did.
  [[nodiscard]] int error() const { return error_; }

 private:
  std::vector<std::shared_ptr<File>> routes_;
  int error_ = ENOENT;
};

}  // namespace perwatt
