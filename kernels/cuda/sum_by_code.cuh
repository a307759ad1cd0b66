#pragma once

// For each code, the sum of a row of terms from each pick of it. A pick is a latent's nearest or
// second code.
//
// Atomics would make the order vary, and a block for each code would leave the GPU idle when one
// code takes most latents. So the picks are put in order of code by a stable counting sort, and cut
// into segments of equal length.

#include <cstdint>

#include "kernels/cuda/channel_strip.cuh"
#include "kernels/cuda/packs.cuh"
#include "kernels/cuda/queue.cuh"

namespace vqood::kernels::cuda {

inline constexpr int chunk_picks = block_threads;
inline constexpr int segment_picks = 32;

struct PickSort {
  const std::int32_t* indices;
  int index_stride;
  std::int64_t picks;
  std::int64_t chunks;
  int codes;
  int* ranks;            ///< For each pick, the earlier ones in its chunk that have its code.
  std::int64_t* counts;  ///< [codes, chunks]: a code's picks in a chunk, then in all before it.
  std::int64_t* starts;  ///< [codes + 1]: a code's picks, then where they start once sorted.

  [[nodiscard]] __device__ int code_of(std::int64_t pick) const {
    return indices[pick * index_stride];
  }
};

/// Queues all of the sort but the moving, for each latent's first pick or for both.
PickSort count_by_code(const View& indices, int picks_per_latent, int codes, Queue& queue);

/// A thread moves a pick to its place, with what its terms need to know of it.
template <class Terms>
__global__ void place_picks(const Terms terms, const PickSort sort, typename Terms::Pick* sorted) {
  for (const std::int64_t pick : thread_items(sort.picks)) {
    const int code = sort.code_of(pick);
    const std::int64_t place =
        sort.starts[code] + sort.counts[code * sort.chunks + pick / chunk_picks] + sort.ranks[pick];
    sorted[place] = terms.describe(pick, code);
  }
}

/// A thread walks a segment for one pack of columns, and stores a sum whenever the code changes.
/// Segment and code only ever rise along the sorted picks, so their sum names a row of `parts` that
/// no other pair has.
template <class Real, class Terms>
__global__ void sum_segments(const Terms terms, const PickSort sort,
                             const typename Terms::Pick* sorted, int columns, float* parts) {
  const std::int64_t segments = ceil_div(sort.picks, segment_picks);
  for (const std::int64_t index : thread_items(segments * columns / Real::width)) {
    const auto [offset, segment, column] = place_of<Real>(index, columns);
    std::int64_t next = segment * segment_picks;
    const std::int64_t end = lesser(next + segment_picks, sort.picks);
    while (next < end) {
      const int code = sorted[next].code;
      const std::int64_t code_end = lesser(sort.starts[code + 1], end);
      const auto term_of = terms.template at<Real>(code, column);
      typename Real::Pack sum;
#pragma unroll 4
      do {
        sum = sum + term_of(sorted[next]);
      } while (++next < code_end);
      Real::Floats::store(parts + offset + std::int64_t{code} * columns, sum);
    }
  }
}

/// A block adds up a code's rows of `parts`, as if they were pixels. A code may have thousands.
template <class Floats, class T>
__global__ void sum_codes(const PickSort sort, int columns, const float* parts, T* sums) {
  const std::int64_t code = blockIdx.x;
  const std::int64_t start = sort.starts[code];
  const std::int64_t end = sort.starts[code + 1];
  const std::int64_t first_segment = start / segment_picks;
  const std::int64_t segments = start == end ? 0 : ceil_div(end, segment_picks) - first_segment;
  const float* rows = parts + (first_segment + code) * columns;
  const ChannelStrip<Floats> strip({.n = static_cast<int>(segments), .c = columns}, 0, 1);
  typename Floats::Pack sum;
  strip.for_each_offset([&](std::int64_t offset) { sum = sum + Floats::load(rows + offset); });
  strip.reduce(sum, [&](int i, float total) { sums[code * columns + i] = T(total); });
}

/// Each slice of `sums` is a code's row. `Terms` has
/// - picks_per_latent, 1 or 2;
/// - describe(pick, code), which gives a Terms::Pick that holds the `code`;
/// - at<Real>(code, column), a function from such a Pick to a pack of its terms. They are read as
///   `real`, and no pack straddles two pixels of `sums`.
template <class Terms>
void sum_by_code(const Terms& terms, DType real, const View& indices, const View& sums,
                 Queue& queue) {
  const PickSort sort = count_by_code(indices, Terms::picks_per_latent, sums.shape.n, queue);
  auto* sorted = queue.scratch<typename Terms::Pick>(sort.picks);
  queue.launch_threads(place_picks<Terms>, sort.picks, terms, sort, sorted);

  const int columns = sums.shape.h * sums.shape.w * sums.shape.c;
  const std::int64_t segments = ceil_div(sort.picks, segment_picks);
  auto* parts = queue.scratch<float>((segments + sort.codes) * columns);
  with_packs(real, sums.shape.c, [&]<class Real>(Real) {
    queue.launch_threads(sum_segments<Real, Terms>, segments * columns / Real::width, terms, sort,
                         sorted, columns, parts);
  });
  with_packs_of<float>(columns, [&]<class Floats>(Floats) {
    const Grid grid = ChannelStrip<Floats>::grid(sort.codes, {.c = columns});
    with_real_type(sums.dtype, [&]<class T>(T) {
      queue.launch(sum_codes<Floats, T>, grid, sort, columns, parts, sums.as<T>());
    });
  });
}

}  // namespace vqood::kernels::cuda
