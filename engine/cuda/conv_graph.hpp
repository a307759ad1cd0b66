#pragma once

// A convolution as a graph of cuDNN's operations.

#include <vector>

#include "engine/cuda/convolution.hpp"
#include "engine/cuda/descriptor.hpp"

namespace vqood::gpu {

/// The convolution, then its bias and epilogue if `fused`. Every tensor has the activations' type.
std::vector<Descriptor> conv_operations(const Convolution& conv, bool fused);

/// Where the tensors of those operations lie.
Descriptor conv_addresses(const Convolution& conv, bool fused, void* workspace);

}  // namespace vqood::gpu
