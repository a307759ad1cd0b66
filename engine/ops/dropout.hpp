#pragma once

#include "engine/graph.hpp"

namespace vqood {

/// Each slice of x, so many times in a row. It takes no gradient, unless that is once.
Tensor repeat(Tensor x, int copies);

/// `keys` is i32 [n,1,1,1]: any bits for each slice of x, or for each run of repeated slices. A
/// mask depends only on its key, its place in that run and the number of the `layer`.
Tensor dropout(Tensor x, Tensor keys, int layer, float rate);

}  // namespace vqood
