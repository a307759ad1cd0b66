#pragma once

// Operations that make an outlier of a training slice (Cho et al. 2023). The last three are
// TorchIO's Swap, Gamma and ElasticDeformation.

#include <array>
#include <variant>
#include <vector>

#include "data/batch.hpp"
#include "data/extent.hpp"
#include "support/random.hpp"

namespace vqood {

namespace outliers {

/// In pixels: down, then across.
using Offset = std::array<int, 2>;

struct HalfTurn {};

struct VerticalFlip {};

/// A grid of `side` x `side` equal tiles, from the top left. What is left over stays in place.
struct Tiles {
  int side = 0;
  std::vector<int> sources;  ///< For each tile, row by row, the one that takes its place.
};

/// Pairs of patches change places, one pair after another. The gland mask stays.
struct Swap {
  Offset patch{};
  std::vector<std::array<Offset, 2>> corners;
};

struct Gamma {
  std::vector<float> exponents;  ///< One for each image channel.
};

/// A cubic B-spline says where each pixel is fetched from. Beyond the image lies each channel's
/// least value.
struct Elastic {
  int side = 0;                              ///< Control points along each axis.
  std::vector<std::array<float, 2>> shifts;  ///< Of each, row by row: pixels down, then across.
};

}  // namespace outliers

using Outlier = std::variant<outliers::HalfTurn, outliers::VerticalFlip, outliers::Tiles,
                             outliers::Swap, outliers::Gamma, outliers::Elastic>;

/// One of the six, all equally likely, with lengths that suit the height and width of `extent`.
Outlier draw_outlier(const Extent& extent, int image_channels, Random& random);

/// Changes the image at the top left of `slice`, which has the height and width of `extent`, and
/// makes its target unknown.
void make_outlier(const Outlier& outlier, const Extent& extent, const SliceView& slice);

}  // namespace vqood
