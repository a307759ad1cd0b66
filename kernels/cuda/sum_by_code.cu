// The counting of a stable counting sort, which is the same for every sum by code.

#include <array>

#include "kernels/cuda/sum_by_code.cuh"

namespace vqood::kernels::cuda {
namespace {

using ChunkCodes = std::array<int, chunk_picks>;

/// A block takes a chunk. A thread compares its pick's code with all the others there, which are
/// few and are read by whole warps at once.
__global__ void count_picks(const PickSort sort) {
  auto& codes = shared<ChunkCodes>();
  const std::int64_t pick = std::int64_t{blockIdx.x} * chunk_picks + thread_index();
  const int code = pick < sort.picks ? sort.code_of(pick) : -1;
  codes[thread_index()] = code;
  for (const std::int64_t any : Steps{thread_index(), sort.codes, chunk_picks}) {
    sort.counts[any * sort.chunks + blockIdx.x] = 0;
  }
  sync_block();
  if (code < 0) return;
  int rank = 0;
  int count = 0;
  for (int other = 0; other < chunk_picks; ++other) {
    if (other == thread_index()) rank = count;
    count += codes[other] == code ? 1 : 0;
  }
  sort.ranks[pick] = rank;
  if (rank == 0) sort.counts[code * sort.chunks + blockIdx.x] = count;
}

/// A warp replaces each value by the sum of those before it, and gives the total. A lane takes a
/// run of them, so the lanes confer only once.
__device__ std::int64_t exclusive_scan(std::int64_t* values, std::int64_t count) {
  const std::int64_t length = ceil_div(count, warp_threads);
  const Steps run{lane_index() * length, lesser((lane_index() + 1) * length, count), 1};
  std::int64_t total = 0;
  for (const std::int64_t i : run) total += values[i];
  std::int64_t before = 0;
  for (int mask = 1; mask < warp_threads; mask *= 2) {
    const std::int64_t other = shuffle_xor(total, mask);
    if ((lane_index() & mask) != 0) before += other;
    total += other;
  }
  for (const std::int64_t i : run) {
    const std::int64_t value = values[i];
    values[i] = before;
    before += value;
  }
  return total;
}

/// A warp takes a code.
__global__ void scan_chunks(const PickSort sort) {
  for (const std::int64_t code : warp_items(sort.codes)) {
    const std::int64_t total = exclusive_scan(sort.counts + code * sort.chunks, sort.chunks);
    if (lane_index() == 0) sort.starts[code] = total;
  }
}

/// One warp does it all.
__global__ void scan_codes(const PickSort sort) {
  const std::int64_t total = exclusive_scan(sort.starts, sort.codes);
  if (lane_index() == 0) sort.starts[sort.codes] = total;
}

}  // namespace

PickSort count_by_code(const View& indices, int picks_per_latent, int codes, Queue& queue) {
  const std::int64_t picks = indices.shape.pixels() * picks_per_latent;
  const std::int64_t chunks = ceil_div(picks, chunk_picks);
  const PickSort sort{indices.as<std::int32_t>(),
                      indices.shape.c / picks_per_latent,
                      picks,
                      chunks,
                      codes,
                      queue.scratch<int>(picks),
                      queue.scratch<std::int64_t>(codes * chunks),
                      queue.scratch<std::int64_t>(codes + 1)};
  queue.launch(count_picks, {.blocks = chunks, .shared_bytes = sizeof(ChunkCodes)}, sort);
  queue.launch_warps(scan_chunks, codes, sort);
  queue.launch(scan_codes, {.threads = warp_threads}, sort);
  return sort;
}

}  // namespace vqood::kernels::cuda
