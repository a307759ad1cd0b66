#pragma once

#include <cmath>

#include "methods/method.hpp"

namespace vqood::methods {

/// After Cho et al. 2023: the U-Net's features are strange where they are far from every class's
/// prototype. The score and the map lie between 0 and 1.
inline Method prototype() {
  const auto read = [](std::span<const Detector> detectors, const Slices& slices) {
    const Detection found = detectors.front()(slices.image, Mode::frozen);
    return Reading{.logits = found.logits,
                   .uncertainty = {{found.anomaly.probability}, slices.frame},
                   .strangeness = anomaly_scores(found, slices.frame)};
  };
  const auto probability = [](const Measures& mean) { return -std::expm1(-mean.strangeness); };
  return {.name = "prototype",
          .detectors = {{.kind = DetectorKind::prototype, .outlier_period = 4}},
          .presets = cho_presets(),
          .read = read,
          .score = PublishedScore{"the distance from the prototypes", probability}};
}

}  // namespace vqood::methods
