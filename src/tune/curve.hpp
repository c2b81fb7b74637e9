#pragma once

#include <Eigen/Core>
#include <random>
#include <vector>

#include "core/index.hpp"
#include "tune/space.hpp"

namespace perwatt {

/// The versions of the truth that a forecast draws.
constexpr Index versions = 600;

/// A Gaussian process over the settings, with a draw of it in each column of `draws`: one for the
/// time and one for the power of each version.
struct Process {
  Eigen::MatrixXd covariance;
  Eigen::MatrixXd draws;
};

/// How a real curve may depart from its physics, in the logarithm.
struct Departures {
  Departures(const Space& space, double roughness, std::mt19937_64& random);

  /// A smooth part and a part of its own at each setting, at a roughness of 1.
  Process rough;
  /// Along the axes that have no physics, with a deviation of 1. It carries the curve's level too.
  Process free;
};

/// One number that a run gave, as a logarithm.
struct Datum {
  Index setting = 0;
  double order = 0;
  double value = 0;
};

/// A guess at how rough a curve is, and at how its runs scatter and drift.
struct Texture {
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
  /// `machines` has a row for each setting, and a column for each draw of the physics.
  Curve(Eigen::MatrixXd machines, double deviation_if_free, std::vector<Texture> guesses);

  Eigen::VectorXd mean;
  /// Of each machine from the mean.
  Eigen::MatrixXd deviations;
  double free_deviation;
  std::vector<Texture> textures;
};

/// A curve given its data. What it gets by reference must outlive it.
class CurveFit {
 public:
  CurveFit(const Curve& curve, const Departures& departures, std::vector<Datum> data);

  /// How well each machine explains the data, as logarithms up to a constant.
  [[nodiscard]] Eigen::ArrayXd log_likelihoods() const;
  /// One version of the curve, around a machine. `draw` picks the column of each process.
  [[nodiscard]] Eigen::VectorXd version(Index machine, Index draw, std::mt19937_64& random) const;

 private:
  struct Hypothesis {
    Texture texture;
    /// Turns what a version misses the data by into its correction.
    Eigen::MatrixXd gain;
    /// Turns standard normal numbers into the errors of the runs.
    Eigen::MatrixXd error_root;
  };

  [[nodiscard]] Eigen::MatrixXd run_errors(const Texture& texture) const;
  /// Between every setting and the setting of each datum, for this share of the machines' spread.
  [[nodiscard]] Eigen::MatrixXd covariance(const Texture& texture, double spread_share) const;
  [[nodiscard]] std::vector<double> log_evidences() const;
  void add_hypothesis(const Texture& texture, double log_weight);

  const Curve& curve_;
  const Departures& departures_;
  std::vector<Datum> data_;
  std::vector<Index> settings_;
  /// The data, less the mean.
  Eigen::VectorXd values_;
  /// The machines' covariance between every setting and the setting of each datum.
  Eigen::MatrixXd spread_;
  std::vector<Hypothesis> hypotheses_;
  /// By machine, then by hypothesis.
  Eigen::ArrayXXd log_weights_;
};

}  // namespace perwatt
