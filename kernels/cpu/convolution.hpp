#pragma once

#include <cstddef>
#include <functional>

#include "kernels/calls.hpp"

namespace vqood::kernels::cpu {

/// A call that is ready to run, given a workspace of that size.
struct PreparedCall {
  std::size_t workspace_bytes = 0;
  std::function<void(std::byte* workspace)> run;
};

/// Whether this CPU multiplies bf16 in hardware.
bool has_bf16_instructions();

PreparedCall prepare(const Conv& call);
PreparedCall prepare(const ConvTranspose& call);
PreparedCall prepare(const ConvWeightGrad& call);

}  // namespace vqood::kernels::cpu
