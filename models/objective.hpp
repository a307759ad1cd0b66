#pragma once

#include <string_view>
#include <vector>

#include "models/detector.hpp"
#include "models/vqvae.hpp"

namespace vqood {

/// What a reconstruction is held against.
struct Original {
  Tensor image;
  Tensors features;  ///< The detector's.
  Tensor frame;      ///< 1 on the image and 0 in its padding.
  Tensor region;     ///< 1 where features are compared, else 0.
};

/// For each slice, how far a reconstruction is from its original.
struct Discrepancy {
  Tensor reconstruction;  ///< In the image.
  Tensor perceptual;      ///< In the frozen detector's features.
};

Discrepancy compare(const Detector& detector, const Original& original, Tensor reconstructed);

/// Liu's, and a commitment without which the latents drift away from the codes.
struct LossWeights {
  float compactness = 0.1F;
  float separateness = 0.05F;
  float reconstruction = 0.15F;
  float perceptual = 0.7F;
  float commitment = 10;
};

struct LossTerm {
  std::string_view name;
  Tensor per_slice;
};

/// The VQ-VAE2's loss for each slice, and then its terms, unweighted.
std::vector<LossTerm> vqvae_loss(const Reconstruction& reconstruction,
                                 const Discrepancy& discrepancy, const LossWeights& weights);

}  // namespace vqood
