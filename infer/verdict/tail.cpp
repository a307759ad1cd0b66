#include "infer/verdict/tail.hpp"

#include <algorithm>
#include <boost/math/special_functions/beta.hpp>
#include <cmath>
#include <numeric>

namespace vqood {

namespace {

/// The point between `low` and `high` at which a falling function comes down to `level`.
double crossing(const auto& falling, double level, double low, double high) {
  constexpr int halvings = 100;
  for (int i = 0; i < halvings; ++i) {
    const double middle = std::midpoint(low, high);
    (falling(middle) > level ? low : high) = middle;
  }
  return high;
}

}  // namespace

Spread Spread::of(const std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, std::sqrt(squares / std::max(count - 1, 1.0))};
}

Tail::Tail(std::vector<double> sample, double least_deviation)
    : sorted_(std::move(sample)), spread_(Spread::of(sorted_)) {
  std::ranges::sort(sorted_);
  spread_.deviation = std::max(spread_.deviation, least_deviation);
}

double Tail::beyond(double gap) const {
  const auto count = static_cast<double>(sorted_.size());
  // With fewer, the tail would be so heavy that nothing is flagged. The least deviation stands in.
  constexpr double least_freedom = 4;
  const double freedom = std::max(count - 1, least_freedom);
  const double t = gap / (spread_.deviation * std::sqrt(1 + 1 / count));
  return boost::math::ibeta(freedom / 2, 0.5, freedom / (freedom + t * t)) / 2;
}

double Tail::p_value(double value) const {
  const double step = 1.0 / static_cast<double>(sorted_.size() + 1);
  const auto outside = [&](double end) {
    // An end so far out that Student's chance is 0 leaves nothing to scale.
    const double at_end = beyond(end - spread_.mean);
    return at_end > 0 ? step * beyond(value - spread_.mean) / at_end : 0;
  };
  if (value > sorted_.back()) return outside(sorted_.back());
  if (value <= sorted_.front()) return 1 - outside(sorted_.front());
  const auto above = std::ranges::lower_bound(sorted_, value);
  const double short_of_it = (*above - value) / (*above - *std::prev(above));
  return step * (static_cast<double>(sorted_.end() - above) + short_of_it);
}

double Tail::threshold(double rate) const {
  const double reach = 1e6 * spread_.deviation;
  return crossing([&](double value) { return p_value(value); }, rate, spread_.mean - reach,
                  spread_.mean + reach);
}

std::array<double, 2> Tail::rate_interval(double rate) const {
  // The share above the k-th highest of n values follows Beta(k, n + 1 - k).
  const auto ranks = static_cast<double>(sorted_.size() + 1);
  const double rank = std::max(rate * ranks, 1.0);
  const auto chance_of_more = [&](double share) {
    return 1 - boost::math::ibeta(rank, ranks - rank, share);
  };
  // Of a threshold beyond the highest value, only that value's upper bound is sure.
  return {rate * ranks < 1 ? 0 : crossing(chance_of_more, 0.95, 0, 1),
          crossing(chance_of_more, 0.05, 0, 1)};
}

}  // namespace vqood
