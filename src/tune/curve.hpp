#pragma once

#include <Eigen/Core>
#include <random>
#include <vector>

#include "core/index.hpp"
#include "tune/space.hpp"

namespace perwatt {

/// The number of posterior samples in a forecast.
constexpr Index posterior_samples = 600;

/// A Gaussian process over the settings. Each column of `draws` is a draw from it, and each
/// posterior sample uses one for the time and one for the power.
struct GaussianProcess {
  Eigen::MatrixXd covariance;
  Eigen::MatrixXd draws;
};

/// The model discrepancy: how a real curve may depart from its physics, in the logarithm.
struct Discrepancy {
  Discrepancy(const Space& space, double roughness, std::mt19937_64& random);

  /// A smooth term and an independent term at each setting, at a roughness of 1.
  GaussianProcess rough;
  /// A term of deviation 1 along the unmodelled axes. It carries the curve's level too.
  GaussianProcess free;
};

/// One number that a run gave, as a logarithm.
struct Datum {
  Index setting = 0;
  double order = 0;
  double value = 0;
};

/// One hypothesis about how rough a curve is, and how its runs scatter and drift.
struct Hyperparameters {
  double roughness = 1;
  /// Standard deviations in the logarithm: of a run, of a steady change from each run to the next,
  /// and of a step of a random walk.
  double noise = 0;
  double slope = 0;
  double wander = 0;
  double prior_weight = 1;
};

/// The prior of one quantity, such as the logarithm of the time, over the settings.
struct Curve {
  /// `particles` has a row for each setting, and a column for each draw of the physics.
  Curve(Eigen::MatrixXd particles, double deviation_if_free, std::vector<Hyperparameters> grid);

  Eigen::VectorXd mean;
  /// The deviation of each particle from the mean.
  Eigen::MatrixXd deviations;
  double free_deviation;
  std::vector<Hyperparameters> hypers;
};

/// The posterior of a curve, given its data. What it gets by reference must outlive it.
class CurveFit {
 public:
  CurveFit(const Curve& curve, const Discrepancy& discrepancy, std::vector<Datum> data);

  /// The log-likelihood of the data under each particle, up to a constant.
  [[nodiscard]] Eigen::ArrayXd log_likelihoods() const;
  /// One posterior sample of the curve, around a particle. `draw` picks each process's column.
  [[nodiscard]] Eigen::VectorXd sample(Index particle, Index draw, std::mt19937_64& random) const;

 private:
  struct Hypothesis {
    Hyperparameters hyper;
    /// The Kalman gain, which turns a prior sample's residuals into its correction.
    Eigen::MatrixXd gain;
    /// Turns standard normal numbers into the errors of the runs.
    Eigen::MatrixXd error_root;
  };

  [[nodiscard]] Eigen::MatrixXd run_errors(const Hyperparameters& hyper) const;
  /// The covariance of every setting with each datum's, given this share of the particles' spread.
  [[nodiscard]] Eigen::MatrixXd covariance(const Hyperparameters& hyper, double spread_share) const;
  [[nodiscard]] std::vector<double> log_evidences() const;
  void add_hypothesis(const Hyperparameters& hyper, double log_weight);

  const Curve& curve_;
  const Discrepancy& discrepancy_;
  std::vector<Datum> data_;
  std::vector<Index> settings_;
  /// The data, less the mean.
  Eigen::VectorXd values_;
  /// The particles' covariance between every setting and the setting of each datum.
  Eigen::MatrixXd spread_;
  std::vector<Hypothesis> hypotheses_;
  /// There is a row for each particle, and a column for each hypothesis.
  Eigen::ArrayXXd log_weights_;
};

}  // namespace perwatt
