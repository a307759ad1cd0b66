#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "evaluation/figures.hpp"

// Each measure takes linear time on cases that were ranked once, so that a resample needs no sort.

namespace vqood::evaluation {

/// Some of the cases, by their indices.
using Rows = std::vector<std::uint32_t>;
/// How often each case counts: once in the data, and as often as it was drawn in a resample.
using Weights = std::vector<int>;

struct Ranking {
  /// Each case's place among the distinct values, from 0 for the lowest.
  std::vector<std::uint32_t> ranks;
  std::size_t distinct = 0;

  static Ranking of(const std::vector<double>& values);
  [[nodiscard]] Rows ascending(Rows rows) const;
  /// For each rank, the weight of the `rows` below it; at the end, the weight of them all.
  [[nodiscard]] std::vector<int> weight_below(const Rows& rows, const Weights& weights) const;
};

/// The value below which `share` of the ascending values lie, interpolated linearly.
double quantile(const std::vector<double>& ascending, double share);

Estimate mean(const std::vector<double>& values, const Rows& rows, const Weights& weights);

Estimate rank_correlation(const Ranking& first, const Ranking& second, const Rows& rows,
                          const Weights& weights);

/// The areas and counts, without the curve. `positives` ascend by score.
Detection detect(const Ranking& scores, const Rows& positives,
                 const std::vector<int>& negatives_below, const Weights& weights);

/// The curve's corners, less those too close to see. `positives` ascend by score.
Curve roc_curve(const Ranking& scores, const Rows& positives,
                const std::vector<int>& negatives_below);

/// The mean risk of the 1, 2, 3 ... cases with the lowest scores. Tied cases share their risks.
std::vector<double> running_risk(const Ranking& scores, const std::vector<double>& risks,
                                 const Rows& rows, const Weights& weights);

/// The cases that have both a label and a prediction.
struct Labelled {
  Ranking predictions;
  Rows rows;                   ///< Ascending by prediction.
  std::vector<bool> positive;  ///< By case.
};

Rejections reject(const Ranking& scores, const Labelled& labelled, const Weights& weights);

}  // namespace vqood::evaluation
