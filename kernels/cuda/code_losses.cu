// Compactness and separateness, and their gradient with respect to the codebook.
//
// The gradient is a sum by code. Atomics would make its order vary, and a block for each code would
// leave the GPU idle when one code takes most latents. So the picks (a latent's nearest and second
// code) are put in order of code by a stable counting sort, and cut into segments of equal length.

#include <array>

#include "kernels/cuda/channel_strip.cuh"
#include "kernels/cuda/packs.cuh"
#include "kernels/cuda/queue.cuh"
#include "kernels/scalar_math.hpp"

namespace vqood::kernels::cuda {
namespace {

/// A warp takes one of a slice's two means.
__global__ void code_losses(const CodeLosses call) {
  const std::int64_t latents = call.distances.shape.slice_pixels();
  for (const std::int64_t item : warp_items(2 * std::int64_t{call.distances.shape.n})) {
    const std::int64_t slice = item / 2;
    const bool hinged = item % 2 == 1;
    const double sum = warp_total(latents, [&](std::int64_t latent) {
      const auto pair = Packs<float, 2>::load(call.distances, 2 * (slice * latents + latent));
      return hinged ? separateness_hinge(pair[0], pair[1]) : pair[0];
    });
    float* means = hinged ? call.separateness.as<float>() : call.compactness.as<float>();
    if (lane_index() == 0) means[slice] = static_cast<float>(sum / static_cast<double>(latents));
  }
}

constexpr int chunk_picks = block_threads;
constexpr int segment_picks = 32;

struct alignas(16) Pick {
  std::int64_t latent;
  int code;
  float pull;
};

struct PickSort {
  std::int64_t picks;
  std::int64_t chunks;
  int codes;
  int* ranks;            ///< For each pick, the earlier ones in its chunk that have its code.
  std::int64_t* counts;  ///< [codes, chunks]: a code's picks in a chunk, then in all before it.
  std::int64_t* starts;  ///< [codes + 1]: a code's picks, then where they start in `sorted`.
  Pick* sorted;
};

using ChunkCodes = std::array<int, chunk_picks>;

/// A block takes a chunk. A thread compares its pick's code with all the others there, which are
/// few and are read by whole warps at once.
__global__ void count_picks(const PickSort sort, const std::int32_t* indices) {
  auto& codes = shared<ChunkCodes>();
  const std::int64_t pick = std::int64_t{blockIdx.x} * chunk_picks + thread_index();
  const int code = pick < sort.picks ? indices[pick] : -1;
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

/// A thread moves a pick to its place, with its pull.
__global__ void place_picks(const CodeLossesGrad call, const PickSort sort) {
  for (const std::int64_t pick : thread_items(sort.picks)) {
    const int code = call.search.indices.as<std::int32_t>()[pick];
    const std::int64_t place =
        sort.starts[code] + sort.counts[code * sort.chunks + pick / chunk_picks] + sort.ranks[pick];
    sort.sorted[place] = {pick / 2, code, code_pull(call, pick / 2, static_cast<int>(pick % 2))};
  }
}

/// A thread walks a segment for one pack of dimensions, and stores a sum whenever the code changes.
/// Segment and code only ever rise along the sorted picks, so their sum names a row of `parts` that
/// no other pair has.
template <class Real>
__global__ void sum_segments(const NearestCodes search, const PickSort sort, float* parts) {
  using Floats = Real::Floats;
  const std::int64_t dim = search.z.shape.c;
  const std::int64_t segments = ceil_div(sort.picks, segment_picks);
  for (const std::int64_t index : thread_items(segments * dim / Real::width)) {
    const Place place = place_of<Real>(index, search.z.shape.c);
    std::int64_t next = place.pixel * segment_picks;
    const std::int64_t end = lesser(next + segment_picks, sort.picks);
    while (next < end) {
      const int code = sort.sorted[next].code;
      const std::int64_t code_end = lesser(sort.starts[code + 1], end);
      const auto vector = Floats::load(search.codebook, code * dim + place.channel);
      typename Real::Pack sum;
#pragma unroll 4
      do {
        const Pick pick = sort.sorted[next];
        sum = sum + pick.pull * (vector - Real::load(search.z, pick.latent * dim + place.channel));
      } while (++next < code_end);
      Floats::store(parts + place.offset + code * dim, sum);
    }
  }
}

/// A block adds up a code's rows of `parts`, as if they were pixels. A code may have thousands.
template <class Floats>
__global__ void sum_codes(const View dcodebook, const PickSort sort, const float* parts) {
  const std::int64_t code = blockIdx.x;
  const int dim = dcodebook.shape.c;
  const std::int64_t start = sort.starts[code];
  const std::int64_t end = sort.starts[code + 1];
  const std::int64_t first_segment = start / segment_picks;
  const std::int64_t segments = start == end ? 0 : ceil_div(end, segment_picks) - first_segment;
  const float* rows = parts + (first_segment + code) * dim;
  const ChannelStrip<Floats> strip({.n = static_cast<int>(segments), .c = dim}, 0, 1);
  typename Floats::Pack sum;
  strip.for_each_offset([&](std::int64_t offset) { sum = sum + Floats::load(rows + offset); });
  strip.reduce(sum, [&](int i, float total) { dcodebook.as<float>()[code * dim + i] = total; });
}

PickSort sort_picks(const CodeLossesGrad& call, Queue& queue) {
  const std::int64_t picks = call.search.indices.shape.size();
  const std::int64_t chunks = ceil_div(picks, chunk_picks);
  const int codes = call.dcodebook.shape.n;
  const PickSort sort{picks,
                      chunks,
                      codes,
                      queue.scratch<int>(picks),
                      queue.scratch<std::int64_t>(codes * chunks),
                      queue.scratch<std::int64_t>(codes + 1),
                      queue.scratch<Pick>(picks)};
  queue.launch(count_picks, {.blocks = chunks, .shared_bytes = sizeof(ChunkCodes)}, sort,
               call.search.indices.as<std::int32_t>());
  queue.launch_warps(scan_chunks, codes, sort);
  queue.launch(scan_codes, {.threads = warp_threads}, sort);
  queue.launch_threads(place_picks, picks, call, sort);
  return sort;
}

}  // namespace

void enqueue(const CodeLosses& call, Queue& queue) {
  queue.launch_warps(code_losses, 2 * std::int64_t{call.distances.shape.n}, call);
}

void enqueue(const CodeLossesGrad& call, Queue& queue) {
  const PickSort sort = sort_picks(call, queue);
  const int dim = call.dcodebook.shape.c;
  const std::int64_t segments = ceil_div(sort.picks, segment_picks);
  auto* parts = queue.scratch<float>((segments + sort.codes) * dim);
  with_packs(call.search.z.dtype, dim, [&]<class Real>(Real) {
    queue.launch_threads(sum_segments<Real>, segments * dim / Real::width, call.search, sort,
                         parts);
  });
  with_packs_of<float>(dim, [&]<class Floats>(Floats) {
    const Grid grid = ChannelStrip<Floats>::grid(sort.codes, call.dcodebook.shape);
    queue.launch(sum_codes<Floats>, grid, call.dcodebook, sort, parts);
  });
}

}  // namespace vqood::kernels::cuda
