#pragma once

#include <utility>

#include "engine/graph.hpp"

namespace vqood {

Tensor operator+(Tensor a, Tensor b);
Tensor operator*(float scale, Tensor x);
Tensor relu(Tensor x);
/// Returns x itself if it has that type.
Tensor cast(Tensor x, DType dtype);
/// Along the channels.
Tensor concat(Tensor left, Tensor right);
/// Undoes a concat whose left side had so many channels.
std::pair<Tensor, Tensor> split(Tensor x, int left_channels);
/// From [n,h,w,c] to [c,h,w,n], in f32.
Tensor swap_outer_axes(Tensor x);
/// A copy of x in `dtype`, through which no gradient passes.
Tensor stop_gradient(Tensor x, DType dtype);
/// 2x2, with stride 2.
Tensor max_pool(Tensor x);

}  // namespace vqood
