#include "models/objective.hpp"

#include <cmath>

#include "engine/ops/basic.hpp"
#include "engine/ops/losses.hpp"

namespace vqood {

namespace {

/// The region, max-pooled to the size of each feature map.
Tensors masks_for(const Tensors& features, Tensor region) {
  Tensors pyramid{region};
  Tensors masks;
  for (const Tensor feature : features) {
    for (std::size_t level = 0;; ++level) {
      if (level == pyramid.size()) pyramid.push_back(max_pool(pyramid.back()));
      if (pyramid[level].shape().h > feature.shape().h) continue;
      masks.push_back(pyramid[level]);
      break;
    }
  }
  return masks;
}

}  // namespace

float default_commitment(std::int64_t slice_pixels) {
  return 0.3F * std::sqrt(static_cast<float>(slice_pixels));
}

Discrepancy compare(const Detector& detector, const Original& original, Tensor reconstructed) {
  const Tensors features = detector(reconstructed, Mode::frozen).features;
  return {masked_distance({original.image}, {reconstructed}, {original.frame}),
          masked_distance(original.features, features, masks_for(features, original.region))};
}

std::vector<LossTerm> vqvae_loss(const Reconstruction& reconstruction,
                                 const Discrepancy& discrepancy, const LossWeights& weights) {
  std::vector<LossTerm> terms{{"loss"}};
  const auto add = [&](std::string_view name, float weight, Tensor term) {
    Tensor& total = terms.front().per_slice;
    total = total ? weight * term + total : weight * term;
    terms.push_back({name, term});
  };
  const auto& [top, bottom] = reconstruction.levels;
  add("perceptual", weights.perceptual, discrepancy.perceptual);
  add("reconstruction", weights.reconstruction, discrepancy.reconstruction);
  add("compactness", weights.compactness, top.compactness + bottom.compactness);
  add("separateness", weights.separateness, top.separateness + bottom.separateness);
  add("commitment", weights.commitment, top.commitment + bottom.commitment);
  return terms;
}

}  // namespace vqood
