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
/// Weighing every particle under all hyperparameters would be slow, so this many are sampled.
constexpr int sampled_hypers = 16;

/// A setting's position on an axis, from 0 to 1. Counts and sizes are placed by their logarithm.
double position(const Axis& axis, std::size_t setting) {
  if (axis.highest == axis.lowest) return 0;
  if (axis.effect != Effect::unmodelled || axis.lowest <= 0)
    return (axis.values[setting] - axis.lowest) / (axis.highest - axis.lowest);
  return std::log(axis.values[setting] / axis.lowest) / std::log(axis.highest / axis.lowest);
}

/// Matérn 3/2, over the free axes alone or over all.
Matrix correlation(const Space& space, bool only_free, double range) {
  return Matrix::NullaryExpr(std::ssize(space), std::ssize(space), [&](Index i, Index j) {
    double squared = 0;
    for (const Axis& axis : space.axes) {
      if (only_free && axis.effect != Effect::unmodelled) continue;
      const double apart = axis.is_ordered ? position(axis, i) - position(axis, j)
                                           : (axis.values[i] == axis.values[j] ? 0 : 1);
      squared += apart * apart;
    }
    const double distance = std::sqrt(3 * squared) / range;
    return (1 + distance) * std::exp(-distance);
  });
}

/// Each particle is smoothed by a Gaussian kernel with this share of the particles' spread, which
/// fills the gaps between them. A curve that follows its law closely gets less.
double bandwidth_of(const Hyperparameters& hyper) { return std::min(0.3, hyper.roughness); }

/// Particles shrink towards the mean by this factor, so that smoothing keeps the variance.
double shrinkage(const Hyperparameters& hyper) {
  return std::sqrt(1 - std::pow(bandwidth_of(hyper), 2));
}

Matrix normal_matrix(Index rows, Index columns, std::mt19937_64& random) {
  std::normal_distribution<double> normal;
  return Matrix::NullaryExpr(rows, columns, [&] { return normal(random); });
}

GaussianProcess process_of(const Matrix& covariance, std::mt19937_64& random) {
  const Index n = covariance.rows();
  const Matrix root = (covariance + 1e-9 * Matrix::Identity(n, n)).llt().matrixL();
  return {covariance, root * normal_matrix(n, 2 * posterior_samples, random)};
}

double log_volume(const Eigen::LLT<Matrix>& factors) {
  return factors.matrixLLT().diagonal().array().log().sum();
}

}  // namespace

Discrepancy::Discrepancy(const Space& space, double roughness, std::mt19937_64& random) {
  const Index n = std::ssize(space);
  Matrix covariance = std::pow(smooth_deviation, 2) * correlation(space, false, smooth_range) +
                      std::pow(own_deviation, 2) * Matrix::Identity(n, n);
  // Left alone, a clock may boost or idle, and is not quite the setting that describes it.
  if (std::ranges::any_of(space.settings[0], &Choice::as_found)) covariance(0, 0) *= 3;
  rough = process_of(roughness * roughness * covariance, random);
  free = process_of(correlation(space, true, free_range), random);
}

Curve::Curve(Matrix particles, double deviation_if_free, std::vector<Hyperparameters> grid)
    : mean(particles.rowwise().mean()),
      deviations(std::move(particles)),
      free_deviation(deviation_if_free),
      hypers(std::move(grid)) {
  deviations.colwise() -= mean;
}

// Hyperparameters are sampled by their evidence under a Gaussian with the particles' spread. The
// importance weights then divide that evidence out again.
CurveFit::CurveFit(const Curve& curve, const Discrepancy& discrepancy, std::vector<Datum> data)
    : curve_(curve), discrepancy_(discrepancy), data_(std::move(data)), values_(data_.size()) {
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
                         curve.hypers[t].prior_weight * std::exp(evidences[t] - most));
  }
  for (std::size_t t = 0, taken = 0; t < evidences.size(); ++t) {
    const auto due =
        static_cast<std::size_t>(std::lround(sampled_hypers * cumulative[t] / cumulative.back()));
    if (due > taken) add_hypothesis(curve.hypers[t], std::log(due - taken) - evidences[t]);
    taken = due;
  }
}

Matrix CurveFit::run_errors(const Hyperparameters& hyper) const {
  return Matrix::NullaryExpr(std::ssize(data_), std::ssize(data_), [&](Index i, Index j) {
    const double a = data_[i].order;
    const double b = data_[j].order;
    return (i == j ? hyper.noise * hyper.noise : 0) + hyper.slope * hyper.slope * a * b +
           hyper.wander * hyper.wander * std::min(a, b);
  });
}

Matrix CurveFit::covariance(const Hyperparameters& hyper, double spread_share) const {
  return spread_share * spread_ +
         std::pow(hyper.roughness, 2) * discrepancy_.rough.covariance(Eigen::all, settings_) +
         std::pow(curve_.free_deviation, 2) * discrepancy_.free.covariance(Eigen::all, settings_);
}

std::vector<double> CurveFit::log_evidences() const {
  std::vector<double> evidences;
  for (const Hyperparameters& hyper : curve_.hypers) {
    const Eigen::LLT<Matrix> factors{covariance(hyper, 1)(settings_, Eigen::all) +
                                     run_errors(hyper)};
    evidences.push_back(-0.5 * factors.matrixL().solve(values_).squaredNorm() -
                        log_volume(factors));
  }
  return evidences;
}

// The repeats of a setting share a particle's value, so the quadratic form is taken over the
// distinct settings, which are few.
void CurveFit::add_hypothesis(const Hyperparameters& hyper, double log_weight) {
  const Matrix with_data = covariance(hyper, std::pow(bandwidth_of(hyper), 2));
  const Matrix errors = run_errors(hyper);
  const Eigen::LLT<Matrix> factors{with_data(settings_, Eigen::all) + errors};
  hypotheses_.push_back(
      {hyper, factors.solve(with_data.transpose()).transpose(), errors.llt().matrixL()});

  std::vector<Index> distinct = settings_;
  std::ranges::sort(distinct);
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  const Matrix incidence = factors.matrixL().solve(
      Matrix{Matrix::NullaryExpr(std::ssize(data_), std::ssize(distinct), [&](Index i, Index j) {
        return settings_[i] == distinct[j] ? shrinkage(hyper) : 0;
      })});
  const Vector whitened = factors.matrixL().solve(values_);
  const Matrix particles = curve_.deviations(distinct, Eigen::all);
  Matrix weighted = (incidence.transpose() * incidence) * particles;
  weighted.colwise() -= 2 * incidence.transpose() * whitened;
  log_weights_.conservativeResize(particles.cols(), std::ssize(hypotheses_));
  log_weights_.rightCols(1) =
      log_weight - log_volume(factors) -
      0.5 * (whitened.squaredNorm() +
             particles.cwiseProduct(weighted).colwise().sum().transpose().array());
}

Eigen::ArrayXd CurveFit::log_likelihoods() const {
  const Eigen::ArrayXd most = log_weights_.rowwise().maxCoeff();
  return most + (log_weights_.colwise() - most).max(-50).exp().rowwise().sum().log();
}

// Matheron's rule: a posterior sample is a prior sample plus the gain times its residuals.
Vector CurveFit::sample(Index particle, Index draw, std::mt19937_64& random) const {
  const Eigen::ArrayXd weights =
      (log_weights_.row(particle) - log_weights_.row(particle).maxCoeff()).exp().transpose();
  const Hypothesis& hypothesis =
      hypotheses_[std::discrete_distribution<std::size_t>{weights.begin(), weights.end()}(random)];
  const Vector departure = shrinkage(hypothesis.hyper) * curve_.deviations.col(particle) +
                           bandwidth_of(hypothesis.hyper) * curve_.deviations.col(draw) +
                           hypothesis.hyper.roughness * discrepancy_.rough.draws.col(draw) +
                           curve_.free_deviation * discrepancy_.free.draws.col(draw);
  const Vector residuals = values_ - departure(settings_) -
                           hypothesis.error_root * normal_matrix(values_.size(), 1, random);
  return curve_.mean + departure + hypothesis.gain * residuals;
}

}  // namespace perwatt
