#pragma once

// cuDNN plans for a GPU that is only described, so all that comes before a launch can be checked
// on any machine.

#include <cstddef>
#include <span>

#include "kernels/calls.hpp"

namespace vqood::testing {

/// The most workspace that the CUDA back end can need for the calls on an H100. Fails, naming the
/// convolution, where cuDNN has no plan. No operand is read, but one that is present needs an
/// address other than null.
std::size_t workspace_on_h100(std::span<const kernels::Call> calls);

}  // namespace vqood::testing
