#pragma once

#include <vector>

#include "data/batch.hpp"
#include "data/extent.hpp"
#include "data/task.hpp"
#include "support/random.hpp"

namespace vqood {

/// A change of one channel's intensities. It keeps 0 at 0.
struct ToneCurve {
  float gain = 1;
  /// Lifts (above 0) or lowers the middle of 0-1 as a gamma would, at a fraction of the cost.
  float bend = 0;
};

/// One change to a slice, about the centre of the image.
struct Augmentation {
  bool flip = false;  ///< Left to right.
  float angle = 0;    ///< Radians.
  float zoom = 1;
  float shift_y = 0;  ///< As a share of the image's height; likewise the width.
  float shift_x = 0;
  std::vector<ToneCurve> tones;  ///< One for each image channel.
};

Augmentation draw_augmentation(const Task& task, Random& random);

/// Writes the image in `from`, which has the height and width of `extent`, to the blank slice `to`:
/// image channels bilinearly, masks by nearest neighbour. Pixels with no source stay padding.
void augment(const Augmentation& change, const Extent& extent, const SliceView& from,
             const SliceView& to);

}  // namespace vqood
