#pragma once

#include <memory>
#include <span>

#include "engine/cuda/conv_tuner.hpp"
#include "engine/cuda/stream.hpp"
#include "engine/device.hpp"

namespace vqood::gpu {

/// The calls as one CUDA graph, with one workspace that they use in turn.
std::unique_ptr<Executable> capture_calls(std::span<const kernels::Call> calls, Stream& stream,
                                          cudnnHandle_t handle,
                                          const kernels::cuda::Context& context, ConvTuner& tuner);

}  // namespace vqood::gpu
