#include "tune/physics.hpp"

#include <algorithm>
#include <cmath>

namespace perwatt {
namespace {

/// A GPU's top voltage is close enough to this to turn an offset into a share.
constexpr double top_millivolts = 1000;

double between(double low, double high, std::mt19937_64& random) {
  return std::uniform_real_distribution{low, high}(random);
}

double spread_between(double low, double high, std::mt19937_64& random) {
  return std::exp(between(std::log(low), std::log(high), random));
}

bool with_chance(double chance, std::mt19937_64& random) { return between(0, 1, random) < chance; }

}  // namespace

double Physics::Domain::voltage() const {
  const double rise = std::max(clock_now - knee, 0.0) / (1 - knee);
  return std::max(floor_voltage + (1 - floor_voltage) * rise + offset_now, 0.1);
}

void Physics::add_domain(const Axis* clock, bool is_core, std::mt19937_64& random) {
  Domain& domain = domains_.emplace_back(Domain{.clock = clock});
  domain.work = is_core ? 1 : spread_between(0.02, 5, random);
  domain.dynamic = is_core ? 1 : spread_between(0.1, 1.5, random);
  domain.knee = between(0.2, 0.9, random);
  domain.floor_voltage = 1 - (1 - domain.knee) * between(0.05, 1.5, random);
  domain.floor_voltage = std::max(domain.floor_voltage, 0.5);
  if (clock != nullptr && with_chance(0.15, random)) domain.ceiling = between(0.75, 1, random);
}

void Physics::draw_irregularities(std::mt19937_64& random) {
  if (with_chance(0.4, random)) {
    step_clock_ = between(0.3, 1, random);
    step_share_ = spread_between(0.03, 0.4, random);
  }
  if (with_chance(0.1, random)) {
    cliff_clock_ = between(0.4, 1, random);
    cliff_width_ = spread_between(0.01, 0.2, random);
    cliff_share_ = spread_between(0.1, 1, random);
  }
}

/// The core domain of the device that `axis` acts on. Its clock need not be among the knobs.
Physics::Domain& Physics::core_domain_for(const Axis& axis, std::mt19937_64& random) {
  const auto is_of_device = [&](const Axis* other) {
    return other != nullptr && (!other->device || other->device == axis.device);
  };
  for (Domain& domain : domains_) {
    const bool is_core = domain.clock == nullptr || domain.clock->effect == Effect::core_clock;
    if (is_core &&
        (is_of_device(domain.clock) || is_of_device(domain.cap) || is_of_device(domain.offset)))
      return domain;
  }
  add_domain(nullptr, true, random);
  return domains_.back();
}

Physics::Physics(const Space& space, std::optional<double> baseline_watts,
                 std::mt19937_64& random) {
  for (const Axis& axis : space.axes) {
    if (axis.effect == Effect::core_clock) add_domain(&axis, true, random);
  }
  for (const Axis& axis : space.axes) {
    if (axis.effect == Effect::voltage_offset) core_domain_for(axis, random).offset = &axis;
    if (axis.effect != Effect::power_cap) continue;
    Domain& domain = core_domain_for(axis, random);
    domain.cap = &axis;
    // The meter may see more than the capped device, and the peaks lie above the mean.
    const bool trusts_meter = baseline_watts < axis.highest * 1.1 && with_chance(0.8, random);
    domain.demand = trusts_meter
                        ? *baseline_watts * spread_between(0.95, 1.7, random)
                        : std::min(axis.highest, 3 * baseline_watts.value_or(axis.highest)) *
                              between(0.3, 1.3, random);
  }
  if (domains_.empty()) add_domain(nullptr, true, random);
  for (std::size_t i = 1; i < domains_.size(); ++i)
    domains_[i].work = spread_between(0.05, 20, random);
  for (const Axis& axis : space.axes) {
    if (axis.effect == Effect::memory_clock || axis.effect == Effect::uncore_clock)
      add_domain(&axis, false, random);
  }
  const bool knows_memory = std::ranges::count(space.axes, Effect::memory_clock, &Axis::effect) > 0;
  other_work_ = knows_memory ? 0 : spread_between(0.03, 4, random);
  fixed_time_ = spread_between(0.003, 20, random);
  // Many programs wait and compute in turn, as in Amdahl's law.
  overlap_ = with_chance(0.4, random) ? 1 : spread_between(1, 10, random);
  static_power_ = spread_between(0.1, 4, random);
  leakage_share_ = between(0, 0.5, random);
  gated_share_ = between(0, 1, random);
  draw_irregularities(random);
  top_time_ = respond(domains_).time;
  top_power_ = respond(domains_).power;
}

Response Physics::respond(const std::vector<Domain>& domains) const {
  double overlapped = std::pow(other_work_, overlap_);
  for (const Domain& domain : domains)
    overlapped += std::pow(domain.work / domain.clock_now, overlap_);
  Response response{.time = fixed_time_ + std::pow(overlapped, 1 / overlap_),
                    .voltage = domains[0].voltage()};
  const double fallen = std::clamp((cliff_clock_ - domains[0].clock_now) / cliff_width_, 0.0, 1.0);
  response.time *= 1 + cliff_share_ * fallen;
  response.power = static_power_ * (1 - leakage_share_ + leakage_share_ * response.voltage);
  for (const Domain& domain : domains) {
    const double activity =
        (1 - gated_share_) * domain.clock_now + gated_share_ * top_time_ / response.time;
    response.power += domain.dynamic * domain.voltage() * domain.voltage() * activity;
  }
  if (domains[0].clock != nullptr && domains[0].clock_now < step_clock_)
    response.power *= 1 - step_share_;
  return response;
}

void Physics::obey_cap(std::vector<Domain>& domains, Domain& capped, double cap_watts) const {
  const double allowed = top_power_ * cap_watts / capped.demand;
  if (respond(domains).power <= allowed) return;
  double low = std::min(0.15, capped.clock_now);
  double high = capped.clock_now;
  for (int halving = 0; halving < 10; ++halving) {
    capped.clock_now = (low + high) / 2;
    double& bound = respond(domains).power > allowed ? high : low;
    bound = capped.clock_now;
  }
}

Response Physics::at(std::size_t setting) const {
  std::vector<Domain> domains = domains_;
  for (Domain& domain : domains) {
    if (domain.clock != nullptr)
      domain.clock_now =
          std::min(domain.clock->values[setting] / domain.clock->highest, domain.ceiling);
    if (domain.offset != nullptr)
      domain.offset_now = domain.offset->values[setting] / top_millivolts;
  }
  for (Domain& domain : domains) {
    if (domain.cap != nullptr) obey_cap(domains, domain, domain.cap->values[setting]);
  }
  return respond(domains);
}

}  // namespace perwatt
