#pragma once

// Convolutions by Winograd's minimal filtering, which needs 16 multiplications where the direct
// form needs 36. They serve the 3x3 filter at stride 1 and the 4x4 at stride 2, both with a pad of
// 1, between multiples of `winograd_channels` channels.

#include <optional>

#include "kernels/cpu/convolution.hpp"

namespace vqood::kernels::cpu {

inline constexpr int winograd_channels = 16;

// These give nothing for bf16 on a CPU that does not multiply it in vectors.
std::optional<PreparedCall> prepare_winograd(const ConvOperands& call, bool transposed);
std::optional<PreparedCall> prepare_winograd(const ConvWeightGrad& call);

}  // namespace vqood::kernels::cpu
