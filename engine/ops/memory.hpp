#pragma once

#include "engine/graph.hpp"

namespace vqood {

struct Recollection {
  Tensor recalled;  ///< w M, of z's shape.
  Tensor entropy;   ///< [n,h,w,1], of w.
};

/// MemAE's reading of a memory M [items,1,1,z's channels], for each pixel of z: w is the softmax of
/// z M', without what is not above the threshold, and scaled to a sum of 1.
Recollection read_memory(Tensor z, Tensor memory, float threshold);

}  // namespace vqood
