#include "methods/method.hpp"

namespace vqood {

Reading read_features(std::span<const Detector> detectors, const Slices& slices) {
  const Detection detection = detectors.front()(slices.image, Mode::frozen);
  return {detection.logits, detection.features};
}

LossWeights Method::weights(std::int64_t slice_pixels) const {
  if (!autoencoder) return {};
  LossWeights published = LossWeights::of(autoencoder->kind);
  if (autoencoder->kind == AutoencoderKind::vqvae2) {
    published.commitment = default_commitment(slice_pixels);
  }
  return published;
}

}  // namespace vqood
