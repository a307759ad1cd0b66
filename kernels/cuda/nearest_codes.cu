// NearestCodes: rank the codes (see ranking.cuh), then measure the two winners' exact distances.
//
// The winners' f32 rows are four times the bytes of a bf16 latent. The ranking kernels fill shared
// memory and so have next to no L1: measured there, every one of those bytes would come from L2.
// It is less traffic to read z again, with each multiprocessor keeping to a span of dimensions for
// which the whole codebook stays in its L1.

#include <algorithm>
#include <limits>

#include "kernels/cuda/packs.cuh"
#include "kernels/cuda/ranking.cuh"

namespace vqood::kernels::cuda {
namespace {

constexpr int span_dims = 128;
constexpr int span_threads = 1024;
/// With packs of four, these read one cache line of a code at a time.
constexpr int sharing_lanes = 8;

using Pairs = Packs<float, 2>;

/// A warp averages one dimension.
__global__ void codebook_mean(const View codebook, float* mean) {
  const Shape& shape = codebook.shape;
  for (const std::int64_t dim : warp_items(shape.c)) {
    const double sum = total_of_parts(codebook.as<float>() + dim, shape.n, shape.c);
    if (lane_index() == 0) mean[dim] = static_cast<float>(sum / shape.n);
  }
}

struct Winners {
  std::int64_t first;
  std::int64_t second;
  bool ranked;
};

/// Valid codes, whatever the ranking found.
__device__ Winners winners_of(const NearestCodes& call, std::int64_t latent) {
  const int first = call.indices.as<std::int32_t>()[2 * latent];
  const int second = call.indices.as<std::int32_t>()[2 * latent + 1];
  if (first == no_code) return {0, lesser(1, call.codebook.shape.n - 1), false};
  return {first, second == no_code ? first : second, true};
}

/// Eight lanes add up one latent's squared differences from both winners, over the span that
/// blockIdx.y picks. The last latents go first, since the ranking has left them in L2.
template <class Real>
__global__ void __launch_bounds__(span_threads, 1)
    measure_spans(const NearestCodes call, float* parts) {
  constexpr int warp_latents = warp_threads / sharing_lanes;
  constexpr int stride = sharing_lanes * Real::width;
  const std::int64_t latents = call.z.shape.pixels();
  const int dims = call.z.shape.c;
  const int first_dim =
      static_cast<int>(blockIdx.y) * span_dims + lane_index() % sharing_lanes * Real::width;
  for (const std::int64_t item : warp_items(ceil_div(latents, warp_latents))) {
    const std::int64_t from_last = item * warp_latents + lane_index() / sharing_lanes;
    const std::int64_t latent = latents - 1 - lesser(from_last, latents - 1);
    const Winners winners = winners_of(call, latent);
    Pairs::Pack sums;
#pragma unroll 4
    for (int step = 0; step < span_dims; step += stride) {
      // Past the edge it reads all the same: a branch would keep the loads from overlapping.
      const bool inside = first_dim + step < dims;
      const int dim = inside ? first_dim + step : 0;
      const auto z = Real::load_once(call.z, latent * dims + dim);
      const auto first = z - Real::Floats::load(call.codebook, winners.first * dims + dim);
      const auto second = z - Real::Floats::load(call.codebook, winners.second * dims + dim);
      const Pairs::Pack added{{add_dot(sums[0], first, first), add_dot(sums[1], second, second)}};
      sums = Pairs::Pack::of([&](int i) { return inside ? added[i] : sums[i]; });
    }
    sums = Pairs::Pack::of([&](int i) { return sum_lanes<sharing_lanes>(sums[i]); });
    if (lane_index() % sharing_lanes == 0 && from_last < latents) {
      Pairs::store(parts + 2 * (blockIdx.y * latents + latent), sums);
    }
  }
}

/// A thread adds up a latent's spans, and lets the exact distances settle the winners' order. Where
/// nothing could be ranked, a NaN in the latent or in any code is the cause, and is passed on.
__global__ void settle_winners(const NearestCodes call, const float* parts, std::int64_t spans) {
  const std::int64_t latents = call.z.shape.pixels();
  for (const std::int64_t latent : thread_items(latents)) {
    const Winners winners = winners_of(call, latent);
    Pairs::Pack sums;
    for (std::int64_t span = 0; span < spans; ++span) {
      sums = sums + Pairs::load(parts + 2 * (span * latents + latent));
    }
    const auto measured = [&](std::int64_t code, float sum) {
      return Candidate{winners.ranked ? std::sqrt(sum) : std::numeric_limits<float>::quiet_NaN(),
                       static_cast<int>(code)};
    };
    const Candidate first = measured(winners.first, sums[0]);
    const Candidate second = measured(winners.second, sums[1]);
    const auto store = [&](std::int64_t at, const Candidate& winner) {
      call.indices.as<std::int32_t>()[at] = winner.code;
      call.distances.as<float>()[at] = winner.score;
    };
    const int swapped = second.beats(first) ? 1 : 0;
    store(2 * latent + swapped, first);
    store(2 * latent + 1 - swapped, second);
  }
}

void measure_winners(const NearestCodes& call, Queue& queue) {
  const std::int64_t latents = call.z.shape.pixels();
  const std::int64_t spans = ceil_div(call.z.shape.c, span_dims);
  auto* parts = queue.scratch<float>(2 * spans * latents);
  const std::int64_t wanted = ceil_div(latents * sharing_lanes, span_threads);
  const Grid grid{std::max<std::int64_t>(queue.blocks(wanted * spans, 1) / spans, 1), spans,
                  span_threads};
  with_real_type(call.z.dtype, [&]<class T>(T) {
    with_packs_of<T, 4>(call.z.shape.c, [&]<class Real>(Real) {
      queue.launch(measure_spans<Real>, grid, call, parts);
    });
  });
  queue.launch_threads(settle_winners, latents, call, parts, spans);
}

}  // namespace

void enqueue(const NearestCodes& call, Queue& queue) {
  auto* mean = queue.scratch<float>(call.codebook.shape.c);
  queue.launch_warps(codebook_mean, call.codebook.shape.c, call.codebook, mean);
  if (!rank_on_tensor_cores(call, mean, queue)) rank_plainly(call, mean, queue);
  measure_winners(call, queue);
}

}  // namespace vqood::kernels::cuda
