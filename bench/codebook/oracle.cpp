#include "bench/codebook/oracle.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace vqood::bench {
namespace {

/// The squared distance of a point from each row of a matrix.
std::vector<double> squared_distances(std::span<const float> point, std::span<const float> matrix) {
  const auto square_gap = [](double a, double b) { return (a - b) * (a - b); };
  std::vector<double> squares;
  for (std::size_t row = 0; row < matrix.size(); row += point.size()) {
    squares.push_back(std::transform_reduce(point.begin(), point.end(), &matrix[row], 0.0,
                                            std::plus(), square_gap));
  }
  return squares;
}

/// As many as take a fraction of a second.
int sample_count(const Size& size) {
  const int affordable = (1 << 28) / (size.codes * size.dim);
  return std::min(size.vectors, std::clamp(affordable, 16, 1024));
}

}  // namespace

Oracle::Oracle(const Problem& problem)
    : problem_(problem),
      radius_(std::sqrt(std::ranges::max(squared_distances(problem.mean_code, problem.codebook)))) {
  const std::int64_t last = problem.size.vectors - 1;
  const int count = sample_count(problem.size);
  for (int i = 0; i < count; ++i) samples_.push_back(solve(last * i / std::max(count - 1, 1)));
}

Oracle::Sample Oracle::solve(int latent) const {
  const std::vector<float> z = problem_.tensors.download(rows_of(problem_.call.z, latent, 1));
  Sample sample{latent, squared_distances(z, problem_.codebook)};
  std::vector<int> order(sample.squares.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int code) { return sample.squares[code]; });
  sample.nearest = {order[0], order[1 % order.size()]};

  // Some ten deviations of two errors: that of rounding the centred codes to z's type, which
  // averages out over the dimensions, and that of adding up their products with z in f32.
  const double reach = radius_ + std::sqrt(squared_distances(z, problem_.mean_code)[0]);
  const double length = reach + std::sqrt(std::inner_product(z.begin(), z.end(), z.begin(), 0.0));
  const double rounding = problem_.call.z.dtype == DType::bf16 ? 0x1p-8 : 0x1p-24;
  sample.near_tie = radius_ * (4 * rounding * reach / std::sqrt(z.size()) + 0x1p-19 * length);
  return sample;
}

bool Oracle::is_ranked(const Sample& sample, std::span<const std::int32_t> codes) {
  for (std::size_t rank = 0; rank < codes.size(); ++rank) {
    if (codes[rank] < 0 || codes[rank] >= std::ssize(sample.squares)) return false;
    const double excess = sample.squares[codes[rank]] - sample.squares[sample.nearest[rank]];
    if (excess > sample.near_tie) return false;
  }
  return std::ranges::adjacent_find(codes) == codes.end();
}

bool Oracle::is_measured(const Sample& sample, std::span<const std::int32_t> codes,
                         std::span<const float> distances) {
  const auto agrees = [&](std::int32_t code, float distance) {
    return std::abs(distance - std::sqrt(sample.squares[code])) <= 1e-5 * distance;
  };
  return std::ranges::is_sorted(distances) && std::ranges::equal(codes, distances, agrees);
}

Verdict Oracle::judge(const View& indices, const View& distances) const {
  const std::vector<std::int32_t> chosen = problem_.tensors.download_indices(indices);
  const auto reported = distances ? problem_.tensors.download(distances) : std::vector<float>();
  const std::size_t ranks = std::min(2, problem_.size.codes);
  Verdict verdict;
  for (const Sample& sample : samples_) {
    const std::span codes(&chosen[2 * sample.latent], ranks);
    const bool right =
        is_ranked(sample, codes) &&
        (!distances || is_measured(sample, codes, {&reported[2 * sample.latent], ranks}));
    ++verdict.checked;
    verdict.exact += std::equal(codes.begin(), codes.end(), sample.nearest.begin());
    verdict.wrong += !right;
  }
  return verdict;
}

}  // namespace vqood::bench
