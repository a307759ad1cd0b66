#pragma once

// What the methods share that score a case by the entropy of the mean of several predictions.

#include "engine/ops/losses.hpp"
#include "methods/method.hpp"

namespace vqood::methods {

inline Reading read_entropy(const Tensors& predictions, const Slices& slices) {
  const auto [logits, entropy] = consensus(predictions, slices.image.shape().n);
  return {.logits = logits,
          .uncertainty = {{entropy}, slices.frame},
          .strangeness = masked_mean(entropy, slices.frame)};
}

inline PublishedScore mean_entropy() {
  return {"the entropy of the prediction", [](const Measures& mean) { return mean.strangeness; }};
}

}  // namespace vqood::methods
