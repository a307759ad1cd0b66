#include "evaluation/measures.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace vqood::evaluation {

namespace {

Estimate ratio(double numerator, double denominator) {
  return denominator > 0 ? Estimate{numerator / denominator} : Estimate{};
}

/// The weight below a rank, with half of the weight that is tied at it.
double mid_rank(const std::vector<int>& below, std::uint32_t rank) {
  return 0.5 * (below[rank] + below[rank + 1]);
}

using Levels = std::array<double, rejection_levels>;

/// Counts the pairs that the predictions put in the right order, at all levels of rejection at
/// once.
struct Pairs {
  Levels right{};
  std::array<Levels, 2> passed{};  ///< Negatives, then positives.
  std::array<Levels, 2> tied{};

  void end_tie() {
    for (std::size_t level = 0; level < rejection_levels; ++level) {
      right[level] += tied[1][level] * (passed[0][level] + 0.5 * tied[0][level]);
      passed[0][level] += tied[0][level];
      passed[1][level] += tied[1][level];
      tied[0][level] = tied[1][level] = 0;
    }
  }
};

}  // namespace

Ranking Ranking::of(const std::vector<double>& values) {
  std::vector<double> sorted = values;
  std::ranges::sort(sorted);
  sorted.erase(std::ranges::unique(sorted).begin(), sorted.end());
  Ranking ranking{.distinct = sorted.size()};
  for (const double value : values) {
    ranking.ranks.push_back(std::ranges::lower_bound(sorted, value) - sorted.begin());
  }
  return ranking;
}

Rows Ranking::ascending(Rows rows) const {
  std::ranges::sort(rows, {}, [&](std::uint32_t row) { return ranks[row]; });
  return rows;
}

std::vector<int> Ranking::weight_below(const Rows& rows, const Weights& weights) const {
  std::vector<int> below(distinct + 1);
  for (const std::uint32_t row : rows) below[ranks[row] + 1] += weights[row];
  std::partial_sum(below.begin(), below.end(), below.begin());
  return below;
}

double quantile(const std::vector<double>& ascending, double share) {
  const double place = share * static_cast<double>(ascending.size() - 1);
  const auto index = static_cast<std::size_t>(place);
  return std::lerp(ascending[index], ascending[std::min(index + 1, ascending.size() - 1)],
                   place - std::floor(place));
}

Estimate mean(const std::vector<double>& values, const Rows& rows, const Weights& weights) {
  double sum = 0;
  int count = 0;
  for (const std::uint32_t row : rows) {
    sum += weights[row] * values[row];
    count += weights[row];
  }
  return ratio(sum, count);
}

Estimate rank_correlation(const Ranking& first, const Ranking& second, const Rows& rows,
                          const Weights& weights) {
  const std::vector<int> first_below = first.weight_below(rows, weights);
  const std::vector<int> second_below = second.weight_below(rows, weights);
  const double centre = 0.5 * first_below.back();
  double xy = 0;
  double xx = 0;
  double yy = 0;
  for (const std::uint32_t row : rows) {
    const double x = mid_rank(first_below, first.ranks[row]) - centre;
    const double y = mid_rank(second_below, second.ranks[row]) - centre;
    xy += weights[row] * x * y;
    xx += weights[row] * x * x;
    yy += weights[row] * y * y;
  }
  return ratio(xy, std::sqrt(xx * yy));
}

Detection detect(const Ranking& scores, const Rows& positives,
                 const std::vector<int>& negatives_below, const Weights& weights) {
  Detection result{.negatives = static_cast<std::size_t>(negatives_below.back())};
  double right = 0;
  for (const std::uint32_t row : positives) {
    right += weights[row] * mid_rank(negatives_below, scores.ranks[row]);
    result.positives += weights[row];
  }
  result.auroc = ratio(right, static_cast<double>(result.positives * result.negatives));

  // The threshold is the score of the first positive that cannot be missed.
  std::size_t missed = 0;
  for (const std::uint32_t row : positives) {
    missed += weights[row];
    if (100 * missed > 5 * result.positives) {
      const int false_alarms = negatives_below.back() - negatives_below[scores.ranks[row]];
      result.fpr_at_95_tpr = ratio(false_alarms, negatives_below.back());
      break;
    }
  }
  return result;
}

Curve roc_curve(const Ranking& scores, const Rows& positives,
                const std::vector<int>& negatives_below) {
  if (positives.empty() || negatives_below.back() == 0) return {};
  const auto negatives = static_cast<double>(negatives_below.back());
  Curve curve{{0, 0}};
  const auto add = [&](std::uint32_t lowest_flagged, std::size_t missed) {
    const Point point{1 - negatives_below[lowest_flagged] / negatives,
                      1 - static_cast<double>(missed) / static_cast<double>(positives.size())};
    if (point.x - curve.back().x + point.y - curve.back().y > 0.002) curve.push_back(point);
  };
  for (std::size_t missed = positives.size(); missed > 0;) {
    const std::uint32_t rank = scores.ranks[positives[missed - 1]];
    add(rank + 1, missed);
    while (missed > 0 && scores.ranks[positives[missed - 1]] == rank) --missed;
    add(rank, missed);
  }
  curve.push_back({1, 1});
  return curve;
}

std::vector<double> running_risk(const Ranking& scores, const std::vector<double>& risks,
                                 const Rows& rows, const Weights& weights) {
  const std::vector<int> below = scores.weight_below(rows, weights);
  // A tie's mean risk is noted where it starts and taken back where it ends, so that two running
  // sums give the total without a branch that depends on the resample.
  std::vector<double> running(below.back() + 1);
  for (const std::uint32_t row : rows) {
    const int start = below[scores.ranks[row]];
    const int end = below[scores.ranks[row] + 1];
    const double part = weights[row] * risks[row] / std::max(end - start, 1);
    running[start] += part;
    running[end] -= part;
  }
  running.pop_back();
  double risk = 0;
  double total = 0;
  double count = 0;
  for (double& value : running) {
    risk += value;
    total += risk;
    value = total / ++count;
  }
  return running;
}

Rejections reject(const Ranking& scores, const Labelled& labelled, const Weights& weights) {
  const std::vector<int> below = scores.weight_below(labelled.rows, weights);
  Rejections result;
  Levels kept{};
  for (std::size_t level = 0; level < rejection_levels; ++level) {
    result[level].percent = static_cast<int>(100 * level / rejection_levels);
    const std::size_t rejected = below.back() * level / rejection_levels;
    kept[level] = static_cast<double>(below.back() - rejected);
  }

  Pairs pairs;
  std::uint32_t prediction = 0;
  for (const std::uint32_t row : labelled.rows) {
    if (weights[row] == 0) continue;
    if (labelled.predictions.ranks[row] != prediction) pairs.end_tie();
    prediction = labelled.predictions.ranks[row];
    const double before = below[scores.ranks[row]];
    const double tie = below[scores.ranks[row] + 1] - before;
    const double share_of_tie = weights[row] / tie;
    Levels& tied = pairs.tied[labelled.positive[row]];
#pragma omp simd
    for (std::size_t level = 0; level < rejection_levels; ++level) {
      const double room = kept[level] - before;
      tied[level] += share_of_tie * std::min(std::max(room, 0.0), tie);
    }
  }
  pairs.end_tie();

  for (std::size_t level = 0; level < rejection_levels; ++level) {
    Rejection& step = result[level];
    step.negatives = pairs.passed[0][level];
    step.positives = pairs.passed[1][level];
    step.auc = ratio(pairs.right[level], step.positives * step.negatives);
  }
  return result;
}

}  // namespace vqood::evaluation
