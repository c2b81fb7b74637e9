#pragma once

#include <optional>
#include <random>
#include <vector>

#include "tune/space.hpp"

namespace perwatt {

/// Time, power and core voltage, each on a scale of its own.
struct Response {
  double time = 1;
  double power = 1;
  double voltage = 1;
};

/// One machine and program that physics allows, drawn at random. Many of them together are the
/// prior of the model; none of the ranges belongs to a particular device.
///
///   power = static + Σ dynamic · V(f)² · f, with V flat up to a knee and rising beyond it
///   time  = fixed + ‖(work of each clock) / f‖, between a sum (no overlap) and a maximum
///
/// A power cap lowers the clock until the peak power fits.
class Physics {
 public:
  /// The baseline's power shows where a cap starts to bind.
  Physics(const Space& space, std::optional<double> baseline_watts, std::mt19937_64& random);

  [[nodiscard]] Response at(std::size_t setting) const;

 private:
  /// One clock domain. Its clocks are shares of the highest.
  struct Domain {
    const Axis* clock = nullptr;
    const Axis* cap = nullptr;
    const Axis* offset = nullptr;
    double work = 0;
    double dynamic = 0;
    double knee = 0;
    double floor_voltage = 1;
    /// Heat or a power limit keeps the clock from going higher.
    double ceiling = 1;
    /// The cap, in watts, below which it starts to bind.
    double demand = 0;
    double clock_now = 1;
    double offset_now = 0;

    [[nodiscard]] double voltage() const;
  };

  void draw_irregularities(std::mt19937_64& random);
  void add_domain(const Axis* clock, bool is_core, std::mt19937_64& random);
  [[nodiscard]] Domain& core_domain_for(const Axis& axis, std::mt19937_64& random);
  [[nodiscard]] Response respond(const std::vector<Domain>& domains) const;
  void obey_cap(std::vector<Domain>& domains, Domain& capped, double cap_watts) const;

  std::vector<Domain> domains_;
  double fixed_time_ = 0;
  double other_work_ = 0;
  double overlap_ = 1;
  double static_power_ = 0;
  double leakage_share_ = 0;
  /// The share of dynamic power that follows the work done, and not the ticks of the clock.
  double gated_share_ = 0;
  /// Below some clock, another part of the chip may drop to a slower state of its own.
  double step_clock_ = 0;
  double step_share_ = 0;
  /// Below some clock, the program may fall off a cliff, and take longer by this share.
  double cliff_clock_ = 0;
  double cliff_width_ = 1;
  double cliff_share_ = 0;
  double top_time_ = 1;
  double top_power_ = 1;
};

}  // namespace perwatt
