#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "tune/space.hpp"

namespace perwatt {

/// What one run showed of one setting.
struct Observation {
  std::size_t setting = 0;
  bool has_failed = false;
  double time = 0;
  std::optional<double> energy;
  std::optional<double> voltage;
  /// Its place in the order of all runs.
  double order = 0;
};

/// Equally likely posterior samples of the true time and energy at every setting.
struct Forecast {
  struct Draw {
    double time = 0;
    /// This is 0 where there is no meter.
    double energy = 0;
    /// This is false where the voltage would be too low.
    bool works = true;
  };

  /// The draws are indexed by setting, and then by sample.
  std::vector<std::vector<Draw>> draws;
};

/// Predicts time and power at every setting s from a few runs. Each has the Bayesian model
///
///   log y = log physics(s; θ) + δ(s) + drift(run) + noise
///
/// Thousands of particles θ are drawn from the prior (see Physics), and weighted by their
/// likelihood. The discrepancy δ is a Gaussian process with a smooth term, an independent term at
/// each setting, and a wide term along the unmodelled axes. Its scale, the noise and the drift are
/// inferred too, over a grid of hyperparameters.
class Model {
 public:
  /// Without `is_noisy` a run is exact, as in a replay. `space` must outlive the model. `roughness`
  /// is as in FittedConstants.
  Model(const Space& space, const Observation& baseline, bool is_noisy, std::uint64_t seed,
        double roughness = 1);
  Model(Model&&) noexcept;
  ~Model();

  /// The baseline must be the first of the observations, and must not have failed.
  [[nodiscard]] Forecast forecast(const std::vector<Observation>& observations) const;

 private:
  struct Prior;

  std::unique_ptr<Prior> prior_;
};

}  // namespace perwatt
