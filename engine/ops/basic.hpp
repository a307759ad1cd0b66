#pragma once

#include "engine/graph.hpp"

namespace vqood {

Tensor operator+(Tensor a, Tensor b);
Tensor operator*(float scale, Tensor x);
Tensor relu(Tensor x);
/// Returns x itself if it has that type.
Tensor cast(Tensor x, DType dtype);
/// Along the channels.
Tensor concat(Tensor left, Tensor right);
/// 2x2, with stride 2.
Tensor max_pool(Tensor x);

}  // namespace vqood
