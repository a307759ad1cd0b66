// Ranks the codes for bf16 latents on tensor cores.
//
// The score is (|c|^2 + 2 m.c) + z.(-2 c). The first part is a constant of the code, so z is
// multiplied just as it lies in memory. Both parts use the same rounded c: otherwise the rounding
// error would be multiplied by all of z, not only by z - m.

#include <array>
#include <limits>

#include "kernels/cuda/packs.cuh"
#include "kernels/cuda/ranking.cuh"
#include "kernels/cuda/tensor_products.cuh"

namespace vqood::kernels::cuda {
namespace {

/// The lanes that hold the scores of one latent.
constexpr int sharing_lanes = 4;

struct CentredCodes {
  View factors;      ///< -2 c, in bf16.
  float* constants;  ///< Padded to whole tiles with infinity, which never wins.
  std::int64_t padded_count;
};

/// A warp centres and rounds a code, and finds its constant.
__global__ void centre_codes(const View codebook, const float* mean, const CentredCodes centred) {
  const int dim = codebook.shape.c;
  for (const std::int64_t code : warp_items(centred.padded_count)) {
    double constant = std::numeric_limits<double>::infinity();
    if (code < codebook.shape.n) {
      const auto factor = [&](std::int64_t i) {
        return BFloat16(-2 * (codebook.as<float>()[code * dim + i] - mean[i]));
      };
      constant = warp_total(dim, [&](std::int64_t i) {
        const double c = static_cast<float>(factor(i)) / -2;
        return c * (c + 2 * mean[i]);
      });
      for (const std::int64_t i : lane_items(dim)) {
        centred.factors.as<BFloat16>()[code * dim + i] = factor(i);
      }
    }
    if (lane_index() == 0) centred.constants[code] = static_cast<float>(constant);
  }
}

/// Eight threads start to copy each row of a tile. What lies past the edges is 0.
template <int Rows>
__device__ void copy_tile(std::uint32_t tile, const View& rows, std::int64_t first_row,
                          int first_dim) {
  constexpr int rows_at_once = block_threads / row_pieces;
  const int row = thread_index() / row_pieces;
  const int piece = thread_index() % row_pieces;
  const int dim = first_dim + piece * piece_dims;
  const auto count =
      static_cast<int>(dim < rows.shape.c ? lesser(rows.shape.pixels() - first_row, Rows) : 0);
  const std::uint32_t to = tile + piece_offset(row, piece);
  const std::int64_t from = (first_row + row) * rows.shape.c + dim;
#pragma unroll
  for (int down = 0; down < Rows; down += rows_at_once) {
    const bool inside = row + down < count;
    const std::int64_t offset = inside ? from + std::int64_t{down} * rows.shape.c : 0;
    copy_async(to + down * row_bytes, rows.as<BFloat16>() + offset, inside);
  }
}

/// Streams a block's tiles through a ring of stages in shared memory: by dimension, then by code,
/// then by latent. It runs ahead across all three, so memory stays busy while scores are ranked.
template <class Product>
class TileStream {
 public:
  __device__ TileStream(const View& z, const View& codes) : z_(z), codes_(codes) {
    for (int i = 0; i < Product::stages_ahead; ++i) copy_next();
  }

  /// The first latent of each of this block's tiles.
  [[nodiscard]] __device__ Steps first_latents() const {
    return {std::int64_t{blockIdx.x} * Product::latents, z_.shape.pixels(),
            std::int64_t{gridDim.x} * Product::latents};
  }

  /// Adds the product of the next stage. One barrier says both that this stage has arrived and that
  /// every warp is done with the one that is overwritten next.
  __device__ void multiply_next(Product::Sums& sums) {
    wait_for_copies<Product::stages_ahead - 1>();
    Product::publish_copies();
    sync_block();
    const std::uint32_t arrived = stage(copied_ - Product::stages_ahead);
    copy_next();
    Product::multiply(sums, arrived, arrived + latent_bytes);
  }

 private:
  static constexpr int latent_bytes = Product::latents * row_bytes;

  __device__ static std::uint32_t stage(std::uint32_t number) {
    return shared_address(shared_memory()) + number % Product::stages * Product::stage_bytes;
  }

  /// Past the last tile it commits nothing, which keeps the count of pending commits the same.
  __device__ void copy_next() {
    if (*latent_ < latent_.limit) {
      copy_tile<Product::latents>(stage(copied_), z_, *latent_, dim_);
      copy_tile<Product::codes>(stage(copied_) + latent_bytes, codes_, code_, dim_);
    }
    commit_copies();
    ++copied_;
    dim_ += row_dims;
    if (dim_ < z_.shape.c) return;
    dim_ = 0;
    code_ += Product::codes;
    if (code_ < codes_.shape.n) return;
    code_ = 0;
    ++latent_;
  }

  View z_;
  View codes_;
  Steps latent_ = first_latents();
  int code_ = 0;
  int dim_ = 0;
  std::uint32_t copied_ = 0;
};

/// Calls visit(sum, which of the thread's latents, code) for each of its sums, in order of code.
template <class Product, class Visit>
__device__ void for_each_sum(typename Product::Sums& sums, int first_code, Visit visit) {
  const int own_code = first_code + lane_index() % sharing_lanes * 2;
#pragma unroll
  for (int fragment = 0; fragment < Product::fragments; ++fragment) {
#pragma unroll
    for (int i = 0; i < 4 * Product::bands; ++i) {
      visit(sums[i / 4][fragment][i % 4], i / 2, own_code + fragment * fragment_codes + i % 2);
    }
  }
}

/// One block stays on each multiprocessor and takes tile after tile of latents. A thread's sums
/// start from the codes' constants and end as scores, which it ranks without leaving its registers.
template <class Product>
__global__ void __launch_bounds__(block_threads, 1)
    rank_tensor(const NearestCodes call, const CentredCodes centred) {
  constexpr int thread_latents = 2 * Product::bands;
  TileStream<Product> stream(call.z, centred.factors);
  for (const std::int64_t first_latent : stream.first_latents()) {
    std::array<BestTwo, thread_latents> best;
    for (int first_code = 0; first_code < call.codebook.shape.n; first_code += Product::codes) {
      typename Product::Sums sums;
      for_each_sum<Product>(sums, first_code,
                            [&](float& sum, int, int code) { sum = centred.constants[code]; });
      for (int dim = 0; dim < call.z.shape.c; dim += row_dims) stream.multiply_next(sums);
      Product::finish(sums);
      for_each_sum<Product>(sums, first_code,
                            [&](float score, int i, int code) { best[i].offer(score, code); });
    }
#pragma unroll
    for (int i = 0; i < thread_latents; ++i) {
      const int latent =
          Product::band_start(i / 2) + i % 2 * band_latents / 2 + lane_index() / sharing_lanes;
      best[i].template store<sharing_lanes>(call.indices, first_latent + latent);
    }
  }
}

template <class Product>
bool rank_with(SearchKernel kernel, const NearestCodes& call, const float* mean, Queue& queue) {
  constexpr std::size_t shared_bytes = Product::stages * Product::stage_bytes;
  const Context& context = queue.context();
  if (context.search < kernel || context.shared_bytes_per_block < shared_bytes) return false;

  const Shape& codes = call.codebook.shape;
  const std::int64_t padded_count = ceil_div(codes.n, Product::codes) * Product::codes;
  const CentredCodes centred{{queue.scratch<BFloat16>(codes.size()), DType::bf16, codes},
                             queue.scratch<float>(padded_count),
                             padded_count};
  queue.launch_warps(centre_codes, padded_count, call.codebook, mean, centred);
  const Grid grid{.blocks = queue.blocks(ceil_div(call.z.shape.pixels(), Product::latents), 1),
                  .shared_bytes = shared_bytes};
  queue.launch(rank_tensor<Product>, grid, call, centred);
  return true;
}

}  // namespace

bool rank_on_tensor_cores(const NearestCodes& call, const float* mean, Queue& queue) {
  // The copies move whole, aligned pieces.
  if (call.z.dtype != DType::bf16 || call.z.shape.c % piece_dims != 0) return false;
  return rank_with<GroupProduct>(SearchKernel::group_mma, call, mean, queue) ||
         rank_with<WarpProduct>(SearchKernel::warp_mma, call, mean, queue);
}

}  // namespace vqood::kernels::cuda
