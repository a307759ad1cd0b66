#pragma once

// The calls of codebooks and memories, under the rules in kernels/calls.hpp.

#include "kernels/calls/layers.hpp"

namespace vqood::kernels {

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
  NearestCodes search;   ///< Read only.
  View dquantized;       ///< Real.
  View dcommitment;      ///< [n,1,1,1]
  View dz;               ///< Real.
  bool squared = false;  ///< The mean is that of d1 squared.
};

/// Each slice's means of d1 and of max(0, d1 - d2 + margin), as [n,1,1,1].
struct CodeLosses {
  View distances;
  View compactness;
  View separateness;
  bool squared = false;  ///< The first mean is that of d1 squared.
};

/// The gradient of both CodeLosses with respect to the codebook. Either source of gradient may be
/// absent; a distance of 0 adds nothing.
struct CodeLossesGrad {
  NearestCodes search;  ///< Read only.
  View dcompactness;
  View dseparateness;
  View dcodebook;
  bool squared = false;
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

// Addressing a memory. Each pixel has a channel for each of the memory's items.

inline constexpr int max_memory_items = 4096;

/// weights = the softmax of the scores, without what is not above the threshold, and scaled to a
/// sum of 1; all 0 if nothing is left. Both are real. kernels/memory_math.hpp has the formulas.
struct Address {
  View scores;
  float threshold = 0;
  View weights;
  View entropy;  ///< [n,h,w,1], of the weights.
};

/// Which items are left counts as a constant. Either source of gradient may be absent.
struct AddressGrad {
  View weights;   ///< Real.
  View dweights;  ///< Real.
  View dentropy;
  View dscores;  ///< Real.
};

}  // namespace vqood::kernels
