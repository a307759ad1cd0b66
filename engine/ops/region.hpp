#pragma once

#include <span>
#include <vector>

#include "engine/graph.hpp"

namespace vqood {

using kernels::Box;

/// Each slice's Box around the pixels where the region is not 0, with a promise that none is larger
/// than `size`. The graph's results are right only for batches that keep it.
Tensor bounded_boxes(Tensor region, Size size);

/// The same boxes, for slices of the given size on the host.
std::vector<Box> boxes_around(std::span<const float> region, Size slice);

/// Enlarges `size` to hold all the boxes, with room to spare so that this is rare. Says whether it
/// had to.
bool grow_to_hold(std::span<const Box> boxes, Size& size);

/// [n,h,w,1]: the distance between two feature maps at each pixel in or next to a mask, and 0
/// elsewhere. That is enough to resize it bilinearly within the mask. It takes no gradient.
Tensor pixel_distance(Tensor reference, Tensor features, Tensor mask);

/// Each is [n,bands,1,c], for the reader to add up over the bands, and takes no gradient.
struct Moments {
  Tensor sums;
  Tensor squares;
};

/// Of the pixels of x where the mask is not 0.
Moments masked_moments(Tensor x, Tensor mask);

/// Moves from one window of a feature map to another, of the given size.
Tensor crop(Tensor x, Tensor boxes, const kernels::Window& from, const kernels::Window& to,
            Size size);

}  // namespace vqood
