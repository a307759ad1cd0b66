#pragma once

#include "engine/cuda/conv_plan.hpp"

namespace vqood::testing {

/// A description of an H100 that cuDNN takes in place of a handle.
const gpu::Descriptor& h100_properties();
gpu::PlanTarget h100_target();

}  // namespace vqood::testing
