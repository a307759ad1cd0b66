#pragma once

// The calls that make losses and maps of a network's outputs, under the rules in kernels/calls.hpp.

#include "kernels/view.hpp"

namespace vqood::kernels {

// Segmentation. The real logits have one channel (a sigmoid, for class 1) or one for each class
// (a softmax). A target is i32 [n,h,w,1]; pixels where it is negative are left out.

/// sums [n,1,1,segmentation_sum_count(c)], laid out as kernels/segmentation_math.hpp says.
struct SegmentationSums {
  View logits;
  View target;
  View sums;
};

struct SegmentationSumsGrad {
  View logits;
  View target;
  View dsums;
  View dlogits;  ///< Real.
};

/// loss [1,1,1,1] = mean cross-entropy + dice_weight (1 - soft Dice), pooled over the slices. With
/// no pixel to count, the mean is 0.
struct SegmentationLoss {
  View sums;
  View loss;
  float dice_weight = 1;
};

struct SegmentationLossGrad {
  View sums;
  View dloss;
  View dsums;
  float dice_weight = 1;
};

/// For each pixel: the probability of any class but 0, the likeliest class (i32), and 1 if that is
/// not class 0. All three are 0 where `frame` is 0, and all but the logits are [n,h,w,1].
struct Predict {
  View logits;
  View frame;
  View heatmap;
  View classes;
  View foreground;
};

/// Each pixel of the i32 `coarse` is the one at (side / 2, side / 2) in its square of the target.
struct SubsampleTarget {
  View target;
  View coarse;
};

/// after = before + share times the classes' probabilities, added up over an equal run of the
/// logits' slices for each of its own. Both have a channel for every class; `before` is optional.
struct AddProbabilities {
  View logits;
  float share = 1;
  View before;
  View after;
};

/// Each pixel's entropy [n,h,w,1] in nats, and finite logits whose softmax is its probabilities.
struct Entropy {
  View probabilities;
  View entropy;
  View logits;
};

// Anomaly scores. `slopes` are the derivatives of a result by its operand, of the operand's shape,
// so that ScalePixels gives the gradient.

/// squares [n,h,w,1] = the real x, squared and added up over its channels.
struct SquaredLength {
  View x;
  View squares;
};

/// With d a pixel's least channel (the first on a tie): anomaly = sqrt(d + 1) - 1, and probability
/// = 1 - exp(-anomaly). Both are [n,h,w,1].
struct PseudoHuber {
  View squares;
  View anomaly;
  View probability;
  View slopes;
};

/// means [n,1,1,1]: of x [n,h,w,1], over the pixels where the optional mask is not 0. It is 0 where
/// there are none.
struct MaskedMean {
  View x;
  View mask;
  View means;
  View slopes;
};

/// For each score s: s itself where `outlier` is 0, else -log(1 - exp(-s - 1e-6)). All have one
/// shape.
struct OutlierLoss {
  View scores;
  View outlier;
  View losses;
  View slopes;
};

}  // namespace vqood::kernels
