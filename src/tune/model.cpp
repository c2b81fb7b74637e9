#include "tune/model.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "tune/curve.hpp"
#include "tune/physics.hpp"
#include "tune/voltage_floor.hpp"

namespace perwatt {
namespace {

constexpr Index particle_count = 4000;

/// A value, and its weight in the prior.
struct Weighted {
  double value;
  double weight;
};

/// A program's time often follows its law closely. Its power seldom does. The last value of each
/// lets runs that defy the physics be believed, and not taken for noise.
constexpr Weighted time_roughnesses[] = {{0.07, 20}, {0.4, 3}, {1, 2},
                                         {2.5, 1},   {8, 0.3}, {40, 0.1}};
constexpr Weighted power_roughnesses[] = {{0.4, 3}, {1, 3}, {2.5, 2}, {8, 0.3}, {40, 0.05}};
constexpr Weighted noises[] = {{0.0005, 2}, {0.002, 3},  {0.005, 3},  {0.01, 3},
                               {0.02, 2},   {0.04, 1.5}, {0.08, 0.5}, {0.2, 0.1}};
constexpr Hyperparameters drifts[] = {{.prior_weight = 1.5},
                                      {.slope = 0.004, .wander = 0.003, .prior_weight = 0.07},
                                      {.slope = 0.03, .prior_weight = 0.05},
                                      {.slope = 0.01, .wander = 0.02, .prior_weight = 0.03}};
/// A recorded run has no noise, but the factorisations need some.
constexpr double recorded_noise = 1e-5;

std::vector<Hyperparameters> hyperparameter_grid(std::span<const Weighted> roughnesses,
                                                 bool is_noisy) {
  std::vector<Hyperparameters> hypers;
  if (!is_noisy) {
    for (const Weighted& roughness : roughnesses)
      hypers.push_back({.roughness = roughness.value,
                        .noise = recorded_noise,
                        .prior_weight = roughness.weight});
    return hypers;
  }
  for (const Hyperparameters& drift : drifts) {
    for (const Weighted& noise : noises) {
      for (const Weighted& roughness : roughnesses) {
        hypers.push_back({.roughness = roughness.value,
                          .noise = noise.value,
                          .slope = drift.slope,
                          .wander = drift.wander,
                          .prior_weight = roughness.weight * noise.weight * drift.prior_weight});
      }
    }
  }
  return hypers;
}

/// The logarithm of a figure's ratio to the baseline's, in each run that has it.
template <class Figure>
std::vector<Datum> data_of(const std::vector<Observation>& observations, Figure figure) {
  std::vector<Datum> data;
  const std::optional<double> reference = figure(observations[0]);
  const double start = std::ranges::min(observations, {}, &Observation::order).order;
  for (const Observation& run : observations) {
    if (const std::optional<double> value = figure(run); reference && value && !run.has_failed) {
      data.push_back(
          {static_cast<Index>(run.setting), run.order - start, std::log(*value / *reference)});
    }
  }
  return data;
}

std::optional<double> power_of(const Observation& run) {
  return run.energy ? std::optional{*run.energy / run.time} : std::nullopt;
}

}  // namespace

struct Model::Prior {
  const Space& space;
  std::uint64_t seed;
  Discrepancy discrepancy;
  Curve time;
  Curve power;
  Curve voltage;
};

Model::Model(const Space& space, const Observation& baseline, bool is_noisy, std::uint64_t seed,
             double roughness) {
  std::mt19937_64 random{seed};
  Eigen::MatrixXd times(space.size(), particle_count);
  Eigen::MatrixXd powers(space.size(), particle_count);
  Eigen::MatrixXd voltages(space.size(), particle_count);
  for (Index m = 0; m < particle_count; ++m) {
    const Physics physics{space, power_of(baseline), random};
    const Response first = physics.at(0);
    for (Index i = 0; i < std::ssize(space); ++i) {
      const Response response = i == 0 ? first : physics.at(i);
      times(i, m) = std::log(response.time / first.time);
      powers(i, m) = std::log(response.power / first.power);
      voltages(i, m) = std::log(response.voltage / first.voltage);
    }
  }
  // Along an unmodelled axis the time may do anything, while the power varies less.
  prior_ = std::make_unique<Prior>(Prior{
      .space = space,
      .seed = seed,
      .discrepancy = Discrepancy{space, roughness, random},
      .time = Curve{std::move(times), 0.5, hyperparameter_grid(time_roughnesses, is_noisy)},
      .power = Curve{std::move(powers), 0.15, hyperparameter_grid(power_roughnesses, is_noisy)},
      .voltage = Curve{std::move(voltages), 0.02, {{.noise = is_noisy ? 0.007 : recorded_noise}}}});
}

Model::Model(Model&&) noexcept = default;
Model::~Model() = default;

Forecast Model::forecast(const std::vector<Observation>& observations) const {
  const Prior& prior = *prior_;
  const Observation& baseline = observations[0];
  const CurveFit time{prior.time, prior.discrepancy,
                      data_of(observations, [](const Observation& run) { return run.time; })};
  Eigen::ArrayXd weights = time.log_likelihoods();
  std::optional<CurveFit> power;
  if (baseline.energy) {
    weights += power.emplace(prior.power, prior.discrepancy, data_of(observations, power_of))
                   .log_likelihoods();
  }
  if (baseline.voltage) {
    const auto data = data_of(observations, [](const Observation& run) { return run.voltage; });
    weights += CurveFit{prior.voltage, prior.discrepancy, data}.log_likelihoods();
  }
  weights = (weights - weights.maxCoeff()).exp();
  std::discrete_distribution<Index> pick{weights.begin(), weights.end()};
  std::mt19937_64 random{prior.seed + 1};
  const auto floors = VoltageFloor::draw(prior.space, observations, posterior_samples, random);

  Forecast forecast{{prior.space.size(), std::vector<Forecast::Draw>(posterior_samples)}};
  for (Index v = 0; v < posterior_samples; ++v) {
    const Index particle = pick(random);
    const Eigen::ArrayXd times = time.sample(particle, v, random).array().exp();
    Eigen::ArrayXd energies = baseline.energy.value_or(0) * times;
    if (power) energies *= power->sample(particle, posterior_samples + v, random).array().exp();
    for (Index i = 0; i < times.size(); ++i)
      forecast.draws[i][v] = {baseline.time * times(i), energies(i), floors[v].allows(i)};
  }
  return forecast;
}

}  // namespace perwatt
