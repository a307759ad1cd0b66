#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "models/autoencoder.hpp"
#include "models/detector.hpp"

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
  Tensor reconstruction;    ///< In the image.
  Tensor perceptual;        ///< In the frozen detector's features.
  Tensor squared_error;     ///< In the image, as a mean over its pixels and channels.
  Tensors pixel_distances;  ///< In each of the features, in and next to the region.
};

/// A mask, max-pooled to the size of each feature map.
Tensors masks_for(const Tensors& features, Tensor region);

Discrepancy compare(const Detector& detector, const Original& original, Tensor reconstructed);

/// Named as the terms are. A network reads only those of its own terms. As they stand they suit the
/// VQ-VAE2, with Liu's objective, which has no commitment; and every detector.
struct LossWeights {
  float compactness = 0.1F;
  float separateness = 0.05F;
  float reconstruction = 0.15F;
  float perceptual = 0.7F;
  float commitment = 0;
  float squared_error = 0;
  float codebook = 1;
  float entropy = 2e-4F;
  float segmentation = 1;
  float outlier = 1;
  float prototype = 1;

  /// Those of the kind's publication: the baselines learn from the squared error.
  static LossWeights of(AutoencoderKind kind);
  [[nodiscard]] float of_term(std::string_view name) const;
};

/// The names of the terms that a network's loss can have.
std::vector<std::string_view> terms_of(AutoencoderKind kind);
std::vector<std::string_view> terms_of(DetectorKind kind);

/// The weight of each term, by its name.
const std::map<std::string_view, float LossWeights::*>& loss_weight_names();

/// With too little commitment the latents drift away from the codes, and with too much the top
/// level collapses. It is a mean, and works against norms that grow with the image's side, so it
/// does too.
float default_commitment(std::int64_t slice_pixels);

// A loss is a list of terms: first their weighted sum, named "loss", and then each one unweighted.
// A term of weight 0 is no part of the sum, and costs no backward work.

/// Any autoencoder's, for each slice. A Discrepancy of weight 0 is not listed, nor computed.
std::vector<LossTerm> autoencoder_loss_terms(const Reconstruction& reconstruction,
                                             const Discrepancy& discrepancy,
                                             const LossWeights& weights);

/// What a detection is held against.
struct Truth {
  Tensor target;
  // Only a detector with a head reads these.
  Tensor frame;
  Tensor outlier;  ///< [n,1,1,1]: 1 for a slice that was made an outlier, else 0.
};

/// Any detector's, each one number for the batch: segmentation; with a head, outlier; and with
/// prototypes, prototype.
std::vector<LossTerm> detector_loss_terms(const Detection& detection, const Truth& truth,
                                          const LossWeights& weights);

/// Each slice's mean anomaly within the frame, from a detector with a head.
Tensor anomaly_scores(const Detection& detection, Tensor frame);

}  // namespace vqood
