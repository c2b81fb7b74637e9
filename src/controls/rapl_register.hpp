#pragma once

#include <cstdint>
#include <optional>

#include "core/host.hpp"
#include "sensors/powercap_zones.hpp"

namespace perwatt {

/// The register that holds a package's power limits. powercap shows only one of its switches, and
/// its file `enabled` writes all four, so through that file they could not be put back.
class RaplRegister {
 public:
  /// The long-term limit applies.
  static constexpr std::uint64_t enable_bit = 1ULL << 15;
  /// It may also push the clock below the one that the system asks for.
  static constexpr std::uint64_t clamp_bit = 1ULL << 16;
  static constexpr std::uint64_t switch_bits = enable_bit | clamp_bit;
  /// The firmware has frozen the register until the next boot.
  static constexpr std::uint64_t lock_bit = 1ULL << 63;

  /// Opens msr-safe or the msr driver, whichever this user may read and write.
  RaplRegister(const Host& host, const powercap::Zone& zone);

  /// Returns nothing if neither driver can be used.
  [[nodiscard]] std::optional<std::uint64_t> read() const;
  /// Whether there is such a device that this user may not open.
  [[nodiscard]] bool is_denied() const { return is_denied_; }

  /// Gives the two switch bits the values that they have in `bits`. Throws Error if that fails.
  void set_switches(std::uint64_t bits) const;

 private:
  const Host& host_;
  File device_;
  bool is_denied_ = false;
};

}  // namespace perwatt
