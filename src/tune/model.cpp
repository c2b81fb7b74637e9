#include "tune/model.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "tune/curve.hpp"
#include "tune/physics.hpp"
#include "tune/voltage_floor.hpp"

namespace perwatt {
namespace {

constexpr Index machine_count = 4000;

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
constexpr Texture drifts[] = {{.prior_weight = 1.5},
                              {.slope = 0.004, .wander = 0.003, .prior_weight = 0.07},
                              {.slope = 0.03, .prior_weight = 0.05},
                              {.slope = 0.01, .wander = 0.02, .prior_weight = 0.03}};
/// A recorded run has no noise, but the factorisations need some.
constexpr double recorded_noise = 1e-5;

std::vector<Texture> textures_of(std::span<const Weighted> roughnesses, bool is_noisy) {
  std::vector<Texture> textures;
  if (!is_noisy) {
    for (const Weighted& roughness : roughnesses)
      textures.push_back({roughness.value, recorded_noise, 0, 0, roughness.weight});
    return textures;
  }
  for (const Texture& drift : drifts) {
    for (const Weighted& noise : noises) {
      for (const Weighted& roughness : roughnesses) {
        textures.push_back({roughness.value, noise.value, drift.slope, drift.wander,
                            roughness.weight * noise.weight * drift.prior_weight});
      }
    }
  }
  return textures;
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
  Departures departures;
  Curve time;
  Curve power;
  Curve voltage;
};

Model::Model(const Space& space, const Observation& baseline, bool is_noisy, std::uint64_t seed,
             double roughness) {
  std::mt19937_64 random{seed};
  Eigen::MatrixXd times(space.size(), machine_count);
  Eigen::MatrixXd powers(space.size(), machine_count);
  Eigen::MatrixXd voltages(space.size(), machine_count);
  for (Index m = 0; m < machine_count; ++m) {
    const Physics physics{space, power_of(baseline), random};
    const Response first = physics.at(0);
    for (Index i = 0; i < std::ssize(space); ++i) {
      const Response response = i == 0 ? first : physics.at(i);
      times(i, m) = std::log(response.time / first.time);
      powers(i, m) = std::log(response.power / first.power);
      voltages(i, m) = std::log(response.voltage / first.voltage);
    }
  }
  // Along a free axis, time may do anything; power varies less.
  prior_ = std::make_unique<Prior>(
      Prior{space, seed, Departures{space, roughness, random},
            Curve{std::move(times), 0.5, textures_of(time_roughnesses, is_noisy)},
            Curve{std::move(powers), 0.15, textures_of(power_roughnesses, is_noisy)},
            Curve{std::move(voltages), 0.02, {{.noise = is_noisy ? 0.007 : recorded_noise}}}});
}

Model::Model(Model&&) noexcept = default;
Model::~Model() = default;

Forecast Model::forecast(const std::vector<Observation>& observations) const {
  const Prior& prior = *prior_;
  const Observation& baseline = observations[0];
  const CurveFit time{prior.time, prior.departures,
                      data_of(observations, [](const Observation& run) { return run.time; })};
  Eigen::ArrayXd weights = time.log_likelihoods();
  std::optional<CurveFit> power;
  if (baseline.energy) {
    weights += power.emplace(prior.power, prior.departures, data_of(observations, power_of))
                   .log_likelihoods();
  }
  if (baseline.voltage) {
    const auto data = data_of(observations, [](const Observation& run) { return run.voltage; });
    weights += CurveFit{prior.voltage, prior.departures, data}.log_likelihoods();
  }
  weights = (weights - weights.maxCoeff()).exp();
  std::discrete_distribution<Index> pick{weights.begin(), weights.end()};
  std::mt19937_64 random{prior.seed + 1};
  const auto floors = VoltageFloor::draw(prior.space, observations, versions, random);

  Forecast forecast{{prior.space.size(), std::vector<Forecast::Draw>(versions)}};
  for (Index v = 0; v < versions; ++v) {
    const Index machine = pick(random);
    const Eigen::ArrayXd times = time.version(machine, v, random).array().exp();
    Eigen::ArrayXd energies = baseline.energy.value_or(0) * times;
    if (power) energies *= power->version(machine, versions + v, random).array().exp();
    for (Index i = 0; i < times.size(); ++i)
      forecast.draws[i][v] = {baseline.time * times(i), energies(i), floors[v].allows(i)};
  }
  return forecast;
}

}  // namespace perwatt
