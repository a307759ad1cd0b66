#include "evaluation/bootstrap.hpp"

#include <algorithm>
#include <cmath>

namespace vqood::evaluation {

Bootstrap::Bootstrap(const std::vector<Case>& cases) {
  for (std::size_t row = 0; row < cases.size(); ++row) {
    if (row > 0 && cases[row].collection != cases[row - 1].collection) {
      collection_ends_.push_back(collection_ends_.back());
    }
    if (row == 0 || cases[row].key() != cases[row - 1].key()) ++collection_ends_.back();
    case_of_row_.push_back(collection_ends_.back() - 1);
  }
}

Weights Bootstrap::draw(Random& random) const {
  std::vector<int> draws(collection_ends_.back());
  std::uint32_t start = 0;
  for (const std::uint32_t end : collection_ends_) {
    for (std::uint32_t i = start; i < end; ++i) ++draws[start + random.below(end - start)];
    start = end;
  }
  Weights weights(case_of_row_.size());
  std::ranges::transform(case_of_row_, weights.begin(), [&](std::uint32_t i) { return draws[i]; });
  return weights;
}

void add_intervals(const std::vector<Estimate*>& estimates, const Resampling& resampling,
                   const std::function<Values(Random&)>& trial) {
  std::vector<Values> trials(resampling.count);
#pragma omp parallel for schedule(dynamic, 8)
  for (std::size_t i = 0; i < resampling.count; ++i) {
    Random random{resampling.seed, i};
    trials[i] = trial(random);
  }
  for (std::size_t figure = 0; figure < estimates.size(); ++figure) {
    std::vector<double> defined;
    for (const Values& values : trials) {
      if (values[figure]) defined.push_back(*values[figure]);
    }
    if (!estimates[figure]->value || 2 * defined.size() <= trials.size()) continue;
    std::ranges::sort(defined);
    const Interval interval{quantile(defined, 0.025), quantile(defined, 0.975)};
    if (interval.high - interval.low > 1e-9) estimates[figure]->interval = interval;
  }
}

Estimate share(std::size_t hits, std::size_t rows, std::size_t distinct_cases) {
  if (rows == 0) return {};
  constexpr double z = 1.959963984540054;
  const double p = static_cast<double>(hits) / static_cast<double>(rows);
  const double k = z * z / static_cast<double>(distinct_cases);
  const double centre = (p + k / 2) / (1 + k);
  const double reach = std::sqrt(k * p * (1 - p) + k * k / 4) / (1 + k);
  return {p, Interval{std::max(centre - reach, 0.0), std::min(centre + reach, 1.0)}};
}

}  // namespace vqood::evaluation
