#pragma once

#include "methods/entropy.hpp"

namespace vqood::methods {

/// The U-Net with dropout, which stays on at test time.
inline Method mc_dropout() {
  const auto read = [](std::span<const Detector> detectors, const Slices& slices) {
    const Detection passes = detectors.front()(slices.image, Mode::frozen, slices.dropout);
    return read_entropy({passes.logits}, slices);
  };
  return {.name = "mc-dropout",
          .detectors = {{.kind = DetectorKind::unet, .dropout_passes = 10}},
          .presets = cho_presets(),
          .read = read,
          .score = mean_entropy()};
}

}  // namespace vqood::methods
