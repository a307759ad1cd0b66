#pragma once

// The hand-written CUDA kernels: every call but the three convolutions, which are cuDNN's.

#include <cstddef>
#include <cstdint>

#include "kernels/calls.hpp"

struct CUstream_st;  // NOLINT(readability-identifier-naming)

namespace vqood::kernels::cuda {

/// How NearestCodes multiplies. From the plainest to the most tuned.
enum class SearchKernel : std::uint8_t {
  plain,      ///< No tensor cores.
  warp_mma,   ///< sm_80 and later.
  group_mma,  ///< sm_90 only.
};

struct Context {
  CUstream_st* stream = nullptr;
  int multiprocessors = 0;
  std::size_t shared_bytes_per_block = 0;  ///< The most that a block may opt in to.
  /// The most tuned one that may be used; a call that it does not suit takes a plainer one.
  SearchKernel search = SearchKernel::plain;
};

std::size_t workspace_bytes(const Call& call, const Context& context);

/// Only queues work on the stream, so it can be captured in a CUDA graph. The workspace is aligned
/// like a View, and holds nothing from one call to the next.
void launch(const Call& call, const Context& context, std::byte* workspace);

}  // namespace vqood::kernels::cuda
