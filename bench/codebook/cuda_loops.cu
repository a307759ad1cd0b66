#include "bench/codebook/cuda_loops.hpp"
#include "kernels/cuda/ranking.cuh"

namespace vqood::bench {
namespace {

using namespace kernels::cuda;

constexpr int reads_per_thread = 8;
/// They read one 32-byte sector of a row at a time.
constexpr int row_lanes = 8;

/// A thread has several 16-byte loads in flight. It would write if they were not all 0, so that
/// none can be left out.
__global__ void read_zeros(uint4* words) {
  uint4* mine = words + std::int64_t{blockIdx.x} * reads_per_thread * block_threads + threadIdx.x;
  unsigned bits = 0;
#pragma unroll
  for (int i = 0; i < reads_per_thread; ++i) {
    const uint4 word = mine[i * block_threads];
    bits |= word.x | word.y | word.z | word.w;
  }
  if (bits != 0) mine->x = bits;
}

/// Eight lanes share a row of scores. Those past the last row repeat it, and store nothing.
__global__ void pick_best_two(const Unfused search) {
  const std::int64_t row = (std::int64_t{blockIdx.x} * block_threads + threadIdx.x) / row_lanes;
  const int codes = search.scores.shape.c;
  const float* scores = search.scores.as<float>() + lesser(row, search.scores.shape.n - 1) * codes;
  BestTwo best;
#pragma unroll 8
  for (int code = lane_index() % row_lanes; code < codes; code += row_lanes) {
    best.offer(scores[code] + search.offsets.as<float>()[code], code);
  }
  best.store<row_lanes>(search.indices, row);
}

}  // namespace

void read_on_gpu(const View& zeros, CUstream_st* stream) {
  const std::int64_t blocks = zeros.bytes() / (sizeof(uint4) * reads_per_thread * block_threads);
  launch_kernel(read_zeros, blocks, 1, block_threads, 0, stream, zeros.as<uint4>());
}

void pick_on_gpu(const Unfused& search, CUstream_st* stream) {
  const std::int64_t blocks = ceil_div(search.scores.shape.n, block_threads / row_lanes);
  launch_kernel(pick_best_two, blocks, 1, block_threads, 0, stream, search);
}

}  // namespace vqood::bench
