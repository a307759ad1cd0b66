#pragma once

#include "engine/graph.hpp"

namespace vqood {

/// For each slice, the sum over i of |(features[i] - references[i]) masks[i]|, an L2 norm over
/// pixels and channels. A mask is f32 with one channel, 0 or 1. Only the features take a gradient.
Tensor masked_distance(const Tensors& references, const Tensors& features, const Tensors& masks);

/// What each slice adds to the segmentation loss. The logits have one channel, or one for each
/// class; the target is i32, and negative where it does not count.
Tensor segmentation_sums(Tensor logits, Tensor target);
/// Cross-entropy + (1 - Dice), pooled over the batch.
Tensor segmentation_loss(Tensor sums);

/// Each has one channel, is 0 outside the frame, and takes no gradient.
struct Prediction {
  Tensor heatmap;     ///< The probability of any class but 0.
  Tensor classes;     ///< i32: the likeliest class.
  Tensor foreground;  ///< 1 where that is not class 0.
};

Prediction predict(Tensor logits, Tensor frame);

}  // namespace vqood
