#pragma once

// Direct convolutions of any shape, by oneDNN.

#include "kernels/cpu/convolution.hpp"

namespace vqood::kernels::cpu {

/// Whether oneDNN multiplies bf16 in AMX's matrix registers.
bool has_amx();

PreparedCall prepare_direct(const ConvOperands& call, bool transposed);
PreparedCall prepare_direct(const ConvWeightGrad& call);

}  // namespace vqood::kernels::cpu
