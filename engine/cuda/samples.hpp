#pragma once

// Made-up operands and the results that come of them, as the host sees them.

#include <cstddef>
#include <span>
#include <vector>

#include "kernels/view.hpp"

namespace vqood::gpu {

std::vector<std::byte> encode(std::span<const float> values, DType dtype);
std::vector<float> decode(std::span<const std::byte> bytes, DType dtype);

/// The greatest difference, over the greatest expected magnitude. Infinite if either has a NaN.
double discrepancy(std::span<const float> actual, std::span<const float> expected);

}  // namespace vqood::gpu
