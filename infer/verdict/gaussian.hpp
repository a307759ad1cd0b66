#pragma once

#include <vector>

namespace vqood {

/// A normal distribution whose covariance is shrunk towards its diagonal, so that it can be fitted
/// to fewer samples than it has dimensions.
struct Gaussian {
  std::vector<float> mean;
  std::vector<float> factor;  ///< The covariance's lower Cholesky factor, row by row.

  /// The samples are of one size, and there is at least one.
  static Gaussian fit(const std::vector<std::vector<float>>& samples);

  /// How many standard deviations each element lies from what those before it lead one to expect.
  /// Their squares add up to the squared Mahalanobis distance.
  [[nodiscard]] std::vector<float> whiten(std::vector<float> sample) const;
};

}  // namespace vqood
