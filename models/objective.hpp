#pragma once

#include <cstdint>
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

/// Liu's, who has no commitment.
struct LossWeights {
  float compactness = 0.1F;
  float separateness = 0.05F;
  float reconstruction = 0.15F;
  float perceptual = 0.7F;
  float commitment = 0;
};

/// With too little commitment the latents drift away from the codes, and with too much the top
/// level collapses. It is a mean, and works against norms that grow with the image's side, so it
/// does too.
float default_commitment(std::int64_t slice_pixels);

struct LossTerm {
  std::string_view name;
  Tensor per_slice;
};

/// The VQ-VAE2's loss for each slice, and then its terms, unweighted.
std::vector<LossTerm> vqvae_loss(const Reconstruction& reconstruction,
                                 const Discrepancy& discrepancy, const LossWeights& weights);

}  // namespace vqood
