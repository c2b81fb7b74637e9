#pragma once

#include <optional>
#include <span>
#include <vector>

namespace perwatt {

/// An estimate with its two-sided 95% confidence interval.
struct Interval {
  double estimate = 0;
  double low = 0;
  double high = 0;
};

/// `samples` must not be empty.
[[nodiscard]] double mean(std::span<const double> samples);
[[nodiscard]] double median(std::vector<double> samples);

/// A sample is an outlier if it is further from the median than both this share of the median and
/// 3.5 standard deviations, estimated from the median absolute deviation. That is the distance.
constexpr double outlier_share = 0.1;
[[nodiscard]] double outlier_distance(std::vector<double> samples);

/// Student's interval for the mean; none for fewer than two samples.
[[nodiscard]] std::optional<Interval> mean_interval(std::span<const double> samples);

enum class Variances { equal, unequal };

/// The ratio of the geometric means of two independent samples, by Student's or Welch's
/// interval on their logarithms. Each needs at least two values, all positive.
[[nodiscard]] Interval ratio_interval(std::vector<double> numerator,
                                      std::vector<double> denominator,
                                      Variances variances = Variances::equal);

}  // namespace perwatt
