#pragma once

// The CUDA rig's own kernels. These only queue them.

#include "bench/codebook/rig.hpp"

struct CUstream_st;

namespace vqood::bench {

/// Reads an f32 tensor of zeros, of whole MiB.
void read_on_gpu(const View& zeros, CUstream_st* stream);
/// The baseline's second pass.
void pick_on_gpu(const Unfused& search, CUstream_st* stream);

}  // namespace vqood::bench
