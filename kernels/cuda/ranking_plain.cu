// Ranks the codes with f32 multiply-adds. It takes any call on any GPU.

#include <array>

#include "kernels/cuda/packs.cuh"
#include "kernels/cuda/ranking.cuh"

namespace vqood::kernels::cuda {
namespace {

// Sixteen lanes share four latents, and each scores them against eight codes at a time.
constexpr int sharing_lanes = 16;
constexpr int thread_latents = 4;
constexpr int thread_codes = 8;
constexpr int tile_latents = block_threads / sharing_lanes * thread_latents;
constexpr int tile_codes = sharing_lanes * thread_codes;
constexpr int tile_dims = warp_threads;

using Quads = Packs<float, 4>;

/// The padding puts the same dimensions of neighbouring rows in different banks.
template <int Rows>
using Tile = std::array<std::array<float, tile_dims + Quads::width>, Rows>;

struct Tiles {
  Tile<tile_latents> latents;
  Tile<tile_codes> codes;
};

using Products = std::array<std::array<float, thread_codes>, thread_latents>;

/// A warp finds a code's |c|^2.
__global__ void centred_norms(const View codebook, const float* mean, float* norms) {
  const int dim = codebook.shape.c;
  for (const std::int64_t code : warp_items(codebook.shape.n)) {
    const double norm = warp_total(dim, [&](std::int64_t i) {
      const double centred = codebook.as<float>()[code * dim + i] - mean[i];
      return centred * centred;
    });
    if (lane_index() == 0) norms[code] = static_cast<float>(norm);
  }
}

/// A lane centres one dimension of every eighth row. What lies past the edges is 0.
template <class T, int Rows>
__device__ void load_centred(Tile<Rows>& tile, const View& rows, std::int64_t first_row,
                             int first_dim, const float* mean) {
  constexpr int warps = block_threads / warp_threads;
  const int dim = first_dim + lane_index();
  const std::int64_t count = dim < rows.shape.c ? rows.shape.pixels() - first_row : 0;
  const float centre = dim < rows.shape.c ? mean[dim] : 0;
#pragma unroll
  for (int i = 0; i < Rows / warps; ++i) {
    const int row = i * warps + warp_index();
    const std::int64_t offset = (first_row + row) * rows.shape.c + dim;
    tile[row][lane_index()] = row < count ? static_cast<float>(rows.as<T>()[offset]) - centre : 0;
  }
}

__device__ int own_latent(int i) {
  return thread_index() / sharing_lanes * thread_latents + i;
}

__device__ int own_code(int j) {
  return j * sharing_lanes + thread_index() % sharing_lanes;
}

__device__ void multiply(const Tiles& tiles, Products& products) {
#pragma unroll 2
  for (int dim = 0; dim < tile_dims; dim += Quads::width) {
    std::array<Quads::Pack, thread_latents> latents;
#pragma unroll
    for (int i = 0; i < thread_latents; ++i) {
      latents[i] = Quads::load(&tiles.latents[own_latent(i)][dim]);
    }
#pragma unroll
    for (int j = 0; j < thread_codes; ++j) {
      const Quads::Pack code = Quads::load(&tiles.codes[own_code(j)][dim]);
#pragma unroll
      for (int i = 0; i < thread_latents; ++i) {
        products[i][j] = add_dot(products[i][j], latents[i], code);
      }
    }
  }
}

/// A block takes 64 latents past all the codes, through tiles in shared memory. A thread keeps 4x8
/// products in registers, so that it uses each value that it reads several times.
template <class T>
__global__ void __launch_bounds__(block_threads, 2)
    rank_plain(const NearestCodes call, const float* mean, const float* norms) {
  auto& tiles = shared<Tiles>();
  const std::int64_t first_latent = std::int64_t{blockIdx.x} * tile_latents;
  std::array<BestTwo, thread_latents> best;
  for (int first_code = 0; first_code < call.codebook.shape.n; first_code += tile_codes) {
    Products products{};
    for (int first_dim = 0; first_dim < call.z.shape.c; first_dim += tile_dims) {
      load_centred<T, tile_latents>(tiles.latents, call.z, first_latent, first_dim, mean);
      load_centred<float, tile_codes>(tiles.codes, call.codebook, first_code, first_dim, mean);
      sync_block();
      multiply(tiles, products);
      sync_block();
    }
#pragma unroll
    for (int j = 0; j < thread_codes; ++j) {
      const int code = first_code + own_code(j);
      if (code >= call.codebook.shape.n) continue;
#pragma unroll
      for (int i = 0; i < thread_latents; ++i)
        best[i].offer(norms[code] - 2 * products[i][j], code);
    }
  }
#pragma unroll
  for (int i = 0; i < thread_latents; ++i) {
    best[i].store<sharing_lanes>(call.indices, first_latent + own_latent(i));
  }
}

}  // namespace

void rank_plainly(const NearestCodes& call, const float* mean, Queue& queue) {
  auto* norms = queue.scratch<float>(call.codebook.shape.n);
  queue.launch_warps(centred_norms, call.codebook.shape.n, call.codebook, mean, norms);
  const Grid grid{.blocks = ceil_div(call.z.shape.pixels(), tile_latents),
                  .shared_bytes = sizeof(Tiles)};
  with_real_type(call.z.dtype,
                 [&]<class T>(T) { queue.launch(rank_plain<T>, grid, call, mean, norms); });
}

}  // namespace vqood::kernels::cuda
