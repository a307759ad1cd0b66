#pragma once

#include <string>

#include "methods/entropy.hpp"

namespace vqood::methods {

inline Reading read_members(std::span<const Detector> members, const Slices& slices) {
  Tensors predictions;
  Tensors votes;
  for (const Detector& member : members) {
    predictions.push_back(member(slices.image, Mode::frozen).logits);
    votes.push_back(predict(predictions.back(), slices.frame).classes);
  }
  Reading reading = read_entropy(predictions, slices);
  reading.votes = votes;
  return reading;
}

/// Ten U-Nets, which differ in their first weights and in the slices that they draw.
inline Method ensemble() {
  Method method{.name = "ensemble",
                .detectors = {{.kind = DetectorKind::unet}},
                .presets = cho_presets(),
                .read = read_members,
                .score = mean_entropy()};
  for (int member = 2; member <= 10; ++member) {
    method.detectors.push_back({"detector" + std::to_string(member), DetectorKind::unet});
  }
  method.presets.at("small").detector.epochs = 8;
  return method;
}

}  // namespace vqood::methods
