#pragma once

#include <array>
#include <vector>

namespace vqood {

struct Spread {
  double mean = 0;
  double deviation = 0;  ///< 0 for a single value.

  static Spread of(const std::vector<double>& values);
};

/// How often a new value is at least so high, from a sample of its distribution.
///
/// Within the sample's range that is a matter of ranks, which holds for any distribution. Ranks end
/// at 1 / (n + 1), so beyond the range it falls as Student's predictive distribution does, which
/// allows for how little a small sample says of the mean and the spread.
class Tail {
 public:
  /// A sample that is close together by chance is taken to have `least_deviation`, which is above
  /// 0.
  Tail(std::vector<double> sample, double least_deviation);

  [[nodiscard]] double p_value(double value) const;
  /// The value whose p-value is `rate`.
  [[nodiscard]] double threshold(double rate) const;
  /// With 90% confidence, the share of new values above that threshold lies between these,
  /// whatever their distribution.
  [[nodiscard]] std::array<double, 2> rate_interval(double rate) const;

 private:
  /// By Student's distribution, the chance of a value that lies at least `gap` above the mean.
  [[nodiscard]] double beyond(double gap) const;

  std::vector<double> sorted_;
  Spread spread_;
};

}  // namespace vqood
