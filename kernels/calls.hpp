#pragma once

// Everything that a back end can be asked to compute, as plain data. These comments are the
// contract that the CPU and the CUDA kernels both keep.
//
// Operands called "real" are f32 or bf16, and all of one type within a call; the others are f32
// unless marked i32. Arithmetic is in f32 or better, sums have a fixed order, and a NaN is passed
// on, never dropped. Every element of an output is written, and no output overlaps an input unless
// the call says that it updates it.

#include <array>
#include <variant>

#include "kernels/view.hpp"

namespace vqood::kernels {

/// Applied to a result on its way to memory, in this order.
struct Epilogue {
  View addend;  ///< Real and optional, of the result's shape.
  bool relu = false;
};

/// y = epilogue(scale x), then 0 wherever the optional gate is not above 0. All are real. y may be
/// the addend.
struct Pointwise {
  View x;
  float scale = 1;
  Epilogue epilogue;
  View gate;
  View y;
};

/// y = x, from f32 to bf16 or back.
struct Cast {
  View x;
  View y;
};

/// y holds the channels of `left`, then those of `right`. All are real.
struct Concat {
  View left;
  View right;
  View y;
};

/// y holds as many channels of x as it has room for, from `first` on. Both are real.
struct SliceChannels {
  View x;
  int first = 0;
  View y;
};

/// y [c,h,w,n] = x [n,h,w,c], for a weight.
struct SwapOuterAxes {
  View x;
  View y;
};

/// sums [1,1,1,c] = the real x, added up over its pixels.
struct ChannelSum {
  View x;
  View sums;
};

/// 2x2 max-pooling of a real x whose height and width are even.
struct MaxPool {
  View x;
  View y;
};

/// Sends each dy to the first greatest x of its window, in row-major order. All are real.
struct MaxPoolGrad {
  View x;
  View dy;
  View dx;
};

// Convolutions. Activations are real; a weight is f32 [y's channels, height, width, x's channels],
// and may be rounded to the activations' type, as may a fast algorithm's transformed operands. As
// in the libraries, a fused ReLU may drop a NaN, and a NaN may reach a neighbouring result.

struct ConvGeometry {
  int stride = 1;
  int pad = 0;
};

/// What a convolution and its transpose have in common: result = epilogue(product + bias).
struct ConvOperands {
  ConvGeometry geometry;
  View source;
  View weight;
  /// The weight already has its value when the call is prepared, and keeps it.
  bool constant_weight = false;
  View bias;  ///< Optional, [1,1,1,result's channels].
  Epilogue epilogue;
  View result;
};

/// Cross-correlation, from x to y.
struct Conv : ConvOperands {};

/// Conv's adjoint, from y's shape to x's: its input gradient, and the transposed convolution.
struct ConvTranspose : ConvOperands {};

struct ConvWeightGrad {
  ConvGeometry geometry;
  View x;
  View dy;
  View dweight;
};

// Batch normalisation. x, y, dy and dx are real; the rest are [1,1,1,c].

/// The mean and biased variance of each channel, accurate also where the mean dwarfs the spread.
/// Updates the running ones, the variance with its unbiased form.
struct BatchStatistics {
  View x;
  View mean;
  View variance;
  View running_mean;
  View running_variance;
};

struct NormOperands {
  View mean;
  View variance;
  View weight;
  View bias;
};

/// y = epilogue(weight (x - mean) / sqrt(variance + epsilon) + bias).
struct Normalize {
  View x;
  NormOperands norm;
  Epilogue epilogue;
  View y;
};

struct NormalizeParameterGrad {
  View x;
  NormOperands norm;
  View dy;
  View dweight;
  View dbias;
};

/// With dweight and dbias, the statistics are x's own and are differentiated too. Without them they
/// are constants.
struct NormalizeInputGrad {
  View x;
  NormOperands norm;
  View dy;
  View dweight;
  View dbias;
  View dx;
};

/// The weight and bias of the one Conv that equals a Conv without bias followed by Normalize.
struct FoldNorm {
  View weight;
  NormOperands norm;
  View folded_weight;
  View folded_bias;
};

// Vector quantisation. Each pixel of the real z is a latent vector; a codebook is [codes,1,1,c].

/// For each latent, its nearest and second nearest code (the lowest index on a tie) and its L2
/// distances from them. The ranking may use z's precision; the two distances are worked out in f32
/// from the differences, and settle the winners' order. Indices are valid even for a NaN latent.
/// With one code, it is both.
struct NearestCodes {
  View z;
  View codebook;
  View indices;    ///< i32 [n,h,w,2]
  View distances;  ///< [n,h,w,2]
};

/// Each pixel of the real `quantized` is its nearest code.
struct Quantize {
  View codebook;
  View indices;
  View quantized;
};

/// dz = dquantized + dcommitment (z - e1) / (d1 h w): the straight-through gradient, plus that of a
/// slice's mean distance d1. Either source of gradient may be absent; a d1 of 0 adds nothing.
struct QuantizeGrad {
  NearestCodes search;  ///< Read only.
  View dquantized;      ///< Real.
  View dcommitment;     ///< [n,1,1,1]
  View dz;              ///< Real.
};

/// Each slice's means of d1 and of max(0, d1 - d2 + margin), as [n,1,1,1].
struct CodeLosses {
  View distances;
  View compactness;
  View separateness;
};

/// The gradient of both CodeLosses with respect to the codebook. Either source of gradient may be
/// absent; a distance of 0 adds nothing.
struct CodeLossesGrad {
  NearestCodes search;  ///< Read only.
  View dcompactness;
  View dseparateness;
  View dcodebook;
};

inline constexpr int max_lookup_taps = 64;

/// A convolution whose source holds only codes, so that each product has been worked out before.
struct Lookup {
  ConvGeometry geometry;
  bool transposed = false;
  View indices;  ///< The source's, as NearestCodes gives them.
};

/// result = epilogue(bias + for each tap, its row for the code under it). The real table is [codes,
/// taps down, taps across, result's channels]; the bias is optional.
struct ConvLookup {
  Lookup lookup;
  View table;
  View bias;
  Epilogue epilogue;
  View result;
};

/// Both are real.
struct ConvLookupGrad {
  Lookup lookup;
  View dresult;
  View dtable;
};

// Windows around a region, which lie elsewhere in each slice.

struct Box {
  std::int32_t top = 0;
  std::int32_t left = 0;
  std::int32_t height = 0;
  std::int32_t width = 0;
};

/// boxes i32 [n,1,1,4]: for each slice, the Box of the pixels where the mask [n,h,w,1] is not 0. It
/// is all 0 where there are none.
struct BoundingBoxes {
  View mask;
  View boxes;
};

/// Along each axis of a feature map, a window starts at the box's start / scale - margin, kept
/// within [0, last]. Below `last` that is rounded down to an even number, so that a tiled
/// convolution rounds as it would on the whole map. As it stands, a Window is the whole map.
struct Window {
  int scale = 1;
  int margin = 0;
  int last_row = 0;
  int last_column = 0;
  /// It starts half as far in: the same place, in a map of half the size.
  bool halved = false;

  bool operator==(const Window&) const = default;
};

/// x and y are real windows of one map. y = epilogue(x where x covers it, and 0 elsewhere).
struct Crop {
  View boxes;
  Window x_window;
  Window y_window;
  View x;
  Epilogue epilogue;
  View y;
};

// The masked distance between two sets of feature maps.

inline constexpr int max_feature_blocks = 16;

struct FeatureBlock {
  View reference;  ///< Real.
  View features;   ///< Real, of the same shape.
  View mask;       ///< [n,h,w,1]. Pixels where it is 0 are left out, and need not be read.
};

struct FeatureBlocks {
  int count = 0;
  std::array<FeatureBlock, max_feature_blocks> blocks;
};

/// norms [n,1,1,count]: the L2 norm of features - reference over a slice's masked pixels and all
/// channels, for each block. total [n,1,1,1]: their sum.
struct FeatureDistance {
  FeatureBlocks operands;
  View norms;
  View total;
};

/// The gradient of the total with respect to each block's features; 0 where the norm is 0.
struct FeatureDistanceGrad {
  FeatureBlocks operands;
  View norms;
  View dtotal;
  std::array<View, max_feature_blocks> dfeatures;
};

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

/// loss [1,1,1,1] = mean cross-entropy + (1 - soft Dice), both pooled over the slices.
struct SegmentationLoss {
  View sums;
  View loss;
};

struct SegmentationLossGrad {
  View sums;
  View dloss;
  View dsums;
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

/// One step of Adam with L2 weight decay, which updates the parameters and both moments.
struct Adam {
  /// [1,1,1,2]: rate / (1 - beta1^t), then 1 / sqrt(1 - beta2^t).
  View schedule;
  float weight_decay = 0;
  View gradients;
  View parameters;
  View first_moments;
  View second_moments;
};

using Call =
    std::variant<Pointwise, Cast, Concat, SliceChannels, SwapOuterAxes, ChannelSum, MaxPool,
                 MaxPoolGrad, Conv, ConvTranspose, ConvWeightGrad, BatchStatistics, Normalize,
                 NormalizeParameterGrad, NormalizeInputGrad, FoldNorm, NearestCodes, Quantize,
                 QuantizeGrad, CodeLosses, CodeLossesGrad, ConvLookup, ConvLookupGrad,
                 BoundingBoxes, Crop, FeatureDistance, FeatureDistanceGrad, SegmentationSums,
                 SegmentationSumsGrad, SegmentationLoss, SegmentationLossGrad, Predict, Adam>;

}  // namespace vqood::kernels
