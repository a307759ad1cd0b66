#pragma once

#include "methods/method.hpp"

namespace vqood::methods {

/// After Liznerski et al. 2021: a head on the U-Net learns to tell outliers from training slices.
inline Method fcdd() {
  const auto read = [](std::span<const Detector> detectors, const Slices& slices) {
    const Detection found = detectors.front()(slices.image, Mode::frozen);
    return Reading{.logits = found.logits,
                   .uncertainty = {{found.anomaly.anomaly}, slices.frame},
                   .strangeness = anomaly_scores(found, slices.frame)};
  };
  return {.name = "fcdd",
          .detectors = {{.kind = DetectorKind::fcdd, .outlier_period = 4}},
          .presets = cho_presets(),
          .read = read,
          .score = PublishedScore{"the anomaly of the features",
                                  [](const Measures& mean) { return mean.strangeness; }}};
}

}  // namespace vqood::methods
