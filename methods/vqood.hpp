#pragma once

#include "methods/method.hpp"

namespace vqood::methods {

/// Liu et al. 2022: the detector's features of a slice against those of its reconstruction.
inline Method vqood() {
  const auto feature_distances = [](const Original& original, Tensor, const Discrepancy& found) {
    return UncertaintyMap{found.pixel_distances, original.region};
  };
  return {.name = "vqood",
          .detectors = {DetectorPlan()},
          .autoencoder = AutoencoderPlan{"vqvae", AutoencoderKind::vqvae2, feature_distances},
          .presets = liu_presets()};
}

}  // namespace vqood::methods
