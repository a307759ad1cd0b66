#pragma once

// The calls that keep to a region, under the rules in kernels/calls.hpp.

#include <array>
#include <cstdint>

#include "kernels/calls/layers.hpp"

namespace vqood::kernels {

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

/// distances [n,h,w,1]: the L2 norm of features - reference over each pixel's channels, where the
/// mask is not 0 at the pixel or at one of its eight neighbours. Elsewhere it is 0.
struct PixelDistance {
  FeatureBlock block;
  View distances;
};

/// sums and squares [n,bands,1,c]: of the real x, over the pixels of each band of rows where the
/// mask [n,h,w,1] is not 0. Band i starts at row h i / bands.
struct MaskedMoments {
  View x;
  View mask;
  View sums;
  View squares;
};

}  // namespace vqood::kernels
