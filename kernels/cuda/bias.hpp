#pragma once

#include "kernels/cuda/kernels.hpp"

namespace vqood::kernels::cuda {

/// result = epilogue(result + bias), for a convolution that has left that undone. The operands are
/// as in ConvOperands. Like launch(), it only queues work.
void finish_in_place(const View& result, const View& bias, const Epilogue& epilogue,
                     const Context& context);

}  // namespace vqood::kernels::cuda
