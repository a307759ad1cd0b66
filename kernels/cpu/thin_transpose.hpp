#pragma once

#include <optional>

#include "kernels/cpu/convolution.hpp"

namespace vqood::kernels::cpu {

inline constexpr int most_thin_channels = 4;
inline constexpr int least_thin_width = 12;

/// A ConvTranspose of the filters in winograd.hpp, to at most `most_thin_channels` channels, from a
/// source with an even number of channels and at least `least_thin_width` columns. Gives nothing on
/// a CPU whose vectors do not suit it.
std::optional<PreparedCall> prepare_thin_transpose(const ConvOperands& call);

}  // namespace vqood::kernels::cpu
