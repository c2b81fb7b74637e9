#include "tune/curve.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <numeric>

namespace perwatt {
namespace {

using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;

/// Standard deviations in the logarithm, at a roughness of 1, and the range of the smooth part.
constexpr double smooth_deviation = 0.015;
constexpr double own_deviation = 0.007;
constexpr double smooth_range = 0.3;
constexpr double free_range = 0.5;
/// Weighing every machine under every texture would be slow, so this many textures are sampled.
constexpr int sampled_textures = 16;

/// From 0 to 1. Counts and sizes act by their ratios.
double position(const Axis& axis, std::size_t setting) {
  if (axis.highest == axis.lowest) return 0;
  if (axis.effect != Effect::free || axis.lowest <= 0)
    return (axis.values[setting] - axis.lowest) / (axis.highest - axis.lowest);
  return std::log(axis.values[setting] / axis.lowest) / std::log(axis.highest / axis.lowest);
}

/// Matérn 3/2, over the free axes alone or over all.
Matrix correlation(const Space& space, bool only_free, double range) {
  return Matrix::NullaryExpr(std::ssize(space), std::ssize(space), [&](Index i, Index j) {
    double squared = 0;
    for (const Axis& axis : space.axes) {
      if (only_free && axis.effect != Effect::free) continue;
      const double apart = axis.is_ordered ? position(axis, i) - position(axis, j)
                                           : (axis.values[i] == axis.values[j] ? 0 : 1);
      squared += apart * apart;
    }
    const double distance = std::sqrt(3 * squared) / range;
    return (1 + distance) * std::exp(-distance);
  });
}

/// How much of the machines' spread each one stands for, so that the gaps between them are filled.
/// A curve that follows its law closely gets less.
double blur_of(const Texture& texture) { return std::min(0.3, texture.roughness); }

/// What is left of the spread for the machine itself.
double machine_share(const Texture& texture) {
  return std::sqrt(1 - std::pow(blur_of(texture), 2));
}

Matrix normal_matrix(Index rows, Index columns, std::mt19937_64& random) {
  std::normal_distribution<double> normal;
  return Matrix::NullaryExpr(rows, columns, [&] { return normal(random); });
}

Process process_of(const Matrix& covariance, std::mt19937_64& random) {
  const Index n = covariance.rows();
  const Matrix root = (covariance + 1e-9 * Matrix::Identity(n, n)).llt().matrixL();
  return {covariance, root * normal_matrix(n, 2 * versions, random)};
}

double log_volume(const Eigen::LLT<Matrix>& factors) {
  return factors.matrixLLT().diagonal().array().log().sum();
}

}  // namespace

Departures::Departures(const Space& space, double roughness, std::mt19937_64& random) {
  const Index n = std::ssize(space);
  Matrix covariance = std::pow(smooth_deviation, 2) * correlation(space, false, smooth_range) +
                      std::pow(own_deviation, 2) * Matrix::Identity(n, n);
  // Left alone, a clock may boost or idle, and is not quite the setting that describes it.
  if (std::ranges::any_of(space.settings[0], &Choice::as_found)) covariance(0, 0) *= 3;
  rough = process_of(roughness * roughness * covariance, random);
  free = process_of(correlation(space, true, free_range), random);
}

Curve::Curve(Matrix machines, double deviation_if_free, std::vector<Texture> guesses)
    : mean(machines.rowwise().mean()),
      deviations(std::move(machines)),
      free_deviation(deviation_if_free),
      textures(std::move(guesses)) {
  deviations.colwise() -= mean;
}

// Textures are sampled by their evidence under a Gaussian with the machines' spread, and the
// weights then divide that evidence out again, as in importance sampling.
CurveFit::CurveFit(const Curve& curve, const Departures& departures, std::vector<Datum> data)
    : curve_(curve), departures_(departures), data_(std::move(data)), values_(data_.size()) {
  for (const Datum& datum : data_) {
    values_(std::ssize(settings_)) = datum.value - curve.mean(datum.setting);
    settings_.push_back(datum.setting);
  }
  spread_ = curve.deviations * curve.deviations(settings_, Eigen::all).transpose() /
            curve.deviations.cols();
  const std::vector<double> evidences = log_evidences();
  const double most = std::ranges::max(evidences);
  std::vector<double> cumulative;
  for (std::size_t t = 0; t < evidences.size(); ++t) {
    cumulative.push_back((t == 0 ? 0 : cumulative.back()) +
                         curve.textures[t].prior_weight * std::exp(evidences[t] - most));
  }
  for (std::size_t t = 0, taken = 0; t < evidences.size(); ++t) {
    const auto due =
        static_cast<std::size_t>(std::lround(sampled_textures * cumulative[t] / cumulative.back()));
    if (due > taken) add_hypothesis(curve.textures[t], std::log(due - taken) - evidences[t]);
    taken = due;
  }
}

Matrix CurveFit::run_errors(const Texture& texture) const {
  return Matrix::NullaryExpr(std::ssize(data_), std::ssize(data_), [&](Index i, Index j) {
    const double a = data_[i].order;
    const double b = data_[j].order;
    return (i == j ? texture.noise * texture.noise : 0) + texture.slope * texture.slope * a * b +
           texture.wander * texture.wander * std::min(a, b);
  });
}

Matrix CurveFit::covariance(const Texture& texture, double spread_share) const {
  return spread_share * spread_ +
         std::pow(texture.roughness, 2) * departures_.rough.covariance(Eigen::all, settings_) +
         std::pow(curve_.free_deviation, 2) * departures_.free.covariance(Eigen::all, settings_);
}

std::vector<double> CurveFit::log_evidences() const {
  std::vector<double> evidences;
  for (const Texture& texture : curve_.textures) {
    const Eigen::LLT<Matrix> factors{covariance(texture, 1)(settings_, Eigen::all) +
                                     run_errors(texture)};
    evidences.push_back(-0.5 * factors.matrixL().solve(values_).squaredNorm() -
                        log_volume(factors));
  }
  return evidences;
}

// The repeats of a setting share a machine's value, so the quadratic form is taken over the
// distinct settings, which are few.
void CurveFit::add_hypothesis(const Texture& texture, double log_weight) {
  const Matrix with_data = covariance(texture, std::pow(blur_of(texture), 2));
  const Matrix errors = run_errors(texture);
  const Eigen::LLT<Matrix> factors{with_data(settings_, Eigen::all) + errors};
  hypotheses_.push_back(
      {texture, factors.solve(with_data.transpose()).transpose(), errors.llt().matrixL()});

  std::vector<Index> distinct = settings_;
  std::ranges::sort(distinct);
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  const Matrix incidence = factors.matrixL().solve(
      Matrix{Matrix::NullaryExpr(std::ssize(data_), std::ssize(distinct), [&](Index i, Index j) {
        return settings_[i] == distinct[j] ? machine_share(texture) : 0;
      })});
  const Vector whitened = factors.matrixL().solve(values_);
  const Matrix machines = curve_.deviations(distinct, Eigen::all);
  Matrix weighted = (incidence.transpose() * incidence) * machines;
  weighted.colwise() -= 2 * incidence.transpose() * whitened;
  log_weights_.conservativeResize(machines.cols(), std::ssize(hypotheses_));
  log_weights_.rightCols(1) =
      log_weight - log_volume(factors) -
      0.5 * (whitened.squaredNorm() +
             machines.cwiseProduct(weighted).colwise().sum().transpose().array());
}

Eigen::ArrayXd CurveFit::log_likelihoods() const {
  const Eigen::ArrayXd most = log_weights_.rowwise().maxCoeff();
  return most + (log_weights_.colwise() - most).max(-50).exp().rowwise().sum().log();
}

// A draw from the prior, moved by what it misses the data by.
Vector CurveFit::version(Index machine, Index draw, std::mt19937_64& random) const {
  const Eigen::ArrayXd weights =
      (log_weights_.row(machine) - log_weights_.row(machine).maxCoeff()).exp().transpose();
  const Hypothesis& hypothesis =
      hypotheses_[std::discrete_distribution<std::size_t>{weights.begin(), weights.end()}(random)];
  const Vector departure = machine_share(hypothesis.texture) * curve_.deviations.col(machine) +
                           blur_of(hypothesis.texture) * curve_.deviations.col(draw) +
                           hypothesis.texture.roughness * departures_.rough.draws.col(draw) +
                           curve_.free_deviation * departures_.free.draws.col(draw);
  const Vector misses = values_ - departure(settings_) -
                        hypothesis.error_root * normal_matrix(values_.size(), 1, random);
  return curve_.mean + departure + hypothesis.gain * misses;
}

}  // namespace perwatt
