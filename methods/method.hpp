#pragma once

// All that the rest of vqood knows of a method. Training runs a segmentation stage for each of its
// detectors, and then a reconstruction stage if it has an autoencoder.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "methods/recipe.hpp"
#include "models/objective.hpp"

namespace vqood {

/// The mean of the parts, each resized to the image's size, and 0 where the mask is. A part is f32,
/// with one channel.
struct UncertaintyMap {
  Tensors parts;
  Tensor mask;
};

/// Slices to be scored.
struct Slices {
  Tensor image;
  Tensor frame;
  DropoutDraws dropout;
};

/// What a method's frozen detectors make of some slices.
struct Reading {
  Tensor logits;
  /// With an autoencoder: those in which its reconstruction is compared.
  Tensors features;
  /// Without one: the map, and a number for each slice.
  UncertaintyMap uncertainty;
  Tensor strangeness;
  /// With several detectors: each one's classes.
  Tensors votes;
};

/// Means over a case's slices. Those that a method does not have are 0.
struct Measures {
  double strangeness = 0;
  double reconstruction = 0;
};

struct DetectorPlan {
  std::string name = "detector";  ///< Of its stage in the log, and of its tensors in the file.
  DetectorKind kind = DetectorKind::res_unet;
  /// Of every so many training slices one is made an outlier; 0 for none.
  int outlier_period = 0;
  /// With any, it is trained with dropout, and scored by so many passes with it.
  int dropout_passes = 0;
};

struct AutoencoderPlan {
  std::string name;  ///< Likewise.
  AutoencoderKind kind = AutoencoderKind::vqvae2;
  UncertaintyMap (*uncertainty)(const Original&, Tensor reconstructed,
                                const Discrepancy&) = nullptr;
  /// The term by which the best epoch is chosen, where the loss has it.
  std::string judged_by = "loss";
};

struct PublishedScore {
  std::string name;  ///< In plain words, for the reason of a verdict.
  double (*of)(const Measures&) = nullptr;
};

Reading read_features(std::span<const Detector> detectors, const Slices& slices);

struct Method {
  std::string name;
  std::vector<DetectorPlan> detectors;
  /// It sees through the method's one detector, which may as well come from elsewhere.
  std::optional<AutoencoderPlan> autoencoder;
  Presets presets;
  Reading (*read)(std::span<const Detector>, const Slices&) = read_features;
  /// Without one, `ood_score` combines the evidence, which takes an autoencoder.
  std::optional<PublishedScore> score;

  /// Those of its publication, for slices of so many pixels.
  [[nodiscard]] LossWeights weights(std::int64_t slice_pixels) const;
};

}  // namespace vqood
