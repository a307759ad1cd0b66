#pragma once

#include "engine/ops/region.hpp"
#include "methods/method.hpp"

namespace vqood::methods {

/// A plain autoencoder, judged by its error in the image. Liu's other baselines vary it.
inline Method ae() {
  const auto pixel_errors = [](const Original& original, Tensor image, const Discrepancy&) {
    return UncertaintyMap{{pixel_distance(original.image, image, original.frame)}, original.frame};
  };
  Presets presets = liu_presets();
  // A mean squared error is so small that Liu's decay would outweigh it.
  for (auto& [name, recipe] : presets) recipe.autoencoder.weight_decay = 0;
  return {.name = "ae",
          .detectors = {DetectorPlan()},
          .autoencoder = AutoencoderPlan{"autoencoder", AutoencoderKind::plain, pixel_errors},
          .presets = presets,
          .score = PublishedScore{"the reconstruction error",
                                  [](const Measures& mean) { return mean.reconstruction; }}};
}

}  // namespace vqood::methods
