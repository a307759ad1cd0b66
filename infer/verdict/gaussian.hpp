#pragma once

#include <vector>

namespace vqood {

/// Some values, and the terms on which their mean may depend.
struct Sample {
  std::vector<float> terms;
  std::vector<float> values;
};

/// A normal distribution whose mean is linear in some terms. Its slopes and its correlations are
/// shrunk towards 0, so that it can be fitted to fewer samples than it has dimensions.
struct Gaussian {
  /// A row for the constant, and then one of slopes for each term.
  std::vector<float> mean;
  std::vector<float> factor;  ///< The covariance's lower Cholesky factor, row by row.

  /// The samples are of one size, and there is at least one. Their terms lie within -1 and 1.
  static Gaussian fit(const std::vector<Sample>& samples);

  [[nodiscard]] bool fits(const Sample& sample) const;
  /// Independent, and in standard deviations. Their squares add up to the squared Mahalanobis
  /// distance.
  [[nodiscard]] std::vector<float> residuals(const Sample& sample) const;
};

}  // namespace vqood
