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

/// Equally likely versions of the truth at every setting. Their spread is the uncertainty.
struct Forecast {
  struct Draw {
    double time = 0;
    /// 0 where there is no meter.
    double energy = 0;
    /// False where the voltage would be too low.
    bool works = true;
  };

  /// By setting, then by version.
  std::vector<std::vector<Draw>> draws;
};

/// Predicts time and power at every setting from a few runs.
///
/// Thousands of draws of Physics are weighted by how well they explain the runs. Real curves are
/// rougher than any of them, so each has a Gaussian process on top, in the logarithms: a smooth
/// part, a part of its own at each setting, and a wide one along the axes that have no physics.
/// How rough the curves are is inferred too, and so are the noise and the drift of the runs.
class Model {
 public:
  /// Without `is_noisy` a run shows the truth exactly, as a recorded one does. `space` must
  /// outlive the model. `roughness` is as in FittedConstants.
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
