#include "infer/feature_sums.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "infer/batch_inputs.hpp"
#include "models/objective.hpp"

namespace vqood {

namespace {

void add_bands(std::span<const float> bands, std::vector<double>& totals) {
  for (std::size_t first = 0; first < bands.size(); first += totals.size()) {
    for (std::size_t i = 0; i < totals.size(); ++i) totals[i] += bands[first + i];
  }
}

double total(std::span<const float> values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

}  // namespace

std::vector<float> FeatureSums::means() const {
  std::vector<float> means(sums.size());
  std::ranges::transform(sums, means.begin(), [&](double sum) { return sum / pixels; });
  return means;
}

std::vector<float> FeatureSums::log_deviations() const {
  // Below this, a channel is as good as dead.
  constexpr double least = 0.01;
  std::vector<float> logs(sums.size());
  std::ranges::transform(sums, squares, logs.begin(), [&](double sum, double square) {
    const double variance = (square - sum * sum / pixels) / pixels;
    return std::log(std::sqrt(std::max(variance, 0.0)) + least);
  });
  return logs;
}

FeatureMoments::FeatureMoments(const Tensors& features, Tensor mask) {
  const Tensors masks = masks_for(features, mask);
  for (std::size_t i = 0; i < features.size(); ++i) {
    features_.push_back(masked_moments(features[i], masks[i]));
    pixels_.push_back(masked_moments(masks[i], masks[i]).sums);
  }
}

Tensors FeatureMoments::outputs() const {
  Tensors all = pixels_;
  for (const auto& [sums, squares] : features_) all.insert(all.end(), {sums, squares});
  return all;
}

void FeatureMoments::add_to(std::vector<FeatureSums>& sums, const Program& program,
                            int slices) const {
  sums.resize(features_.size());
  for (std::size_t i = 0; i < features_.size(); ++i) {
    const Shape& shape = features_[i].sums.shape();
    FeatureSums& block = sums[i];
    block.sums.resize(shape.c);
    block.squares.resize(shape.c);
    const std::vector<float> squares = program.read(features_[i].squares);
    add_bands(slices_of(program.read(features_[i].sums), shape.n, 0, slices), block.sums);
    add_bands(slices_of(squares, shape.n, 0, slices), block.squares);
    block.pixels += total(slices_of(program.read(pixels_[i]), shape.n, 0, slices));
    for (int slice = 0; slice < slices; ++slice) {
      block.norms += std::sqrt(total(slices_of(squares, shape.n, slice)));
    }
  }
}

}  // namespace vqood
