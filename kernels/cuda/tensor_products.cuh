#pragma once

// Two ways for a block of eight warps to multiply a tile of latents by a tile of codes.
//
// Both leave a warp with bands of 16 latents, in fragments of 8 codes. Of a fragment, lane l holds
// codes 2 (l % 4) and the next: first for latent l / 4, then for the one 8 further on.

#include <array>
#include <cstdint>

#include "kernels/cuda/threads.cuh"

namespace vqood::kernels::cuda {

inline constexpr int band_latents = 16;
inline constexpr int fragment_codes = 8;

// A tile in shared memory has rows of 64 bf16, in eight pieces of 16 bytes.
inline constexpr int piece_bytes = 16;
inline constexpr int piece_dims = 8;
inline constexpr int row_pieces = 8;
inline constexpr int row_bytes = row_pieces * piece_bytes;
inline constexpr int row_dims = row_pieces * piece_dims;

/// The tensor cores' 128-byte swizzle: the same piece of eight rows lies in different banks.
__device__ inline std::uint32_t piece_offset(int row, int piece) {
  return row * row_bytes + (piece ^ (row % row_pieces)) * piece_bytes;
}

template <int Bands, int Codes>
struct ProductShape {
  static constexpr int bands = Bands;  ///< For each warp.
  static constexpr int latents = block_threads / warp_threads * Bands * band_latents;
  static constexpr int codes = Codes;
  static constexpr int fragments = Codes / fragment_codes;
  static constexpr int stage_bytes = (latents + codes) * row_bytes;
  using Sums = std::array<std::array<std::array<float, 4>, fragments>, Bands>;

  /// Where one of this warp's bands starts in the tile.
  __device__ static int band_start(int band) {
    return (warp_index() * Bands + band) * band_latents;
  }
};

/// mma.sync, for sm_80 and later. A warp has two bands, to use each fragment of codes twice. Two
/// stages fit in the 99 KiB of the smallest such GPUs.
struct WarpProduct : ProductShape<2, 128> {
  static constexpr int stages = 2;
  static constexpr int stages_ahead = 1;

  __device__ static void publish_copies() {}
  __device__ static void finish(Sums& /*sums*/) {}

  __device__ static void multiply(Sums& sums, std::uint32_t latent_tile, std::uint32_t code_tile) {
    const int lane = lane_index();
#pragma unroll
    for (int piece = 0; piece < row_pieces; piece += 2) {
      // The swizzle repeats every eight rows, so further rows are at constant offsets from these.
      const std::uint32_t latent_row =
          latent_tile + piece_offset(band_start(0) + lane % 16, piece + lane / 16);
      const std::uint32_t code_row =
          code_tile + piece_offset(lane / 16 * fragment_codes + lane % 8, piece + lane / 8 % 2);
      std::array<std::array<std::uint32_t, 4>, bands> a;
#pragma unroll
      for (int band = 0; band < bands; ++band) {
        a[band] = load_matrices(latent_row + band * band_latents * row_bytes);
      }
#pragma unroll
      for (int fragment = 0; fragment < fragments; fragment += 2) {
        const auto b = load_matrices(code_row + fragment * fragment_codes * row_bytes);
#pragma unroll
        for (int band = 0; band < bands; ++band) {
          warp_mma(sums[band][fragment], a[band], b[0], b[1]);
          warp_mma(sums[band][fragment + 1], a[band], b[2], b[3]);
        }
      }
    }
  }
};

/// wgmma, for sm_90. Four warps multiply 64 latents by 256 codes straight from shared memory. One
/// stage's product is still running when the next is started, so copies stay two stages ahead of
/// four.
struct GroupProduct : ProductShape<1, 256> {
  static constexpr int stages = 4;
  static constexpr int stages_ahead = 2;

  __device__ static void publish_copies() { publish_to_group_mma(); }
  __device__ static void finish(Sums& sums) { wait_for_group_mma<0>(sums[0]); }

  __device__ static void multiply(Sums& sums, std::uint32_t latent_tile, std::uint32_t code_tile) {
    constexpr int group_warps = 4;
    const int first_latent = warp_index() / group_warps * group_warps * band_latents;
    const std::uint64_t a = describe(latent_tile + first_latent * row_bytes);
    const std::uint64_t b = describe(code_tile);
    begin_group_mma(sums[0]);
    // A descriptor's address counts pieces, and the hardware swizzles the address that results.
#pragma unroll
    for (int piece = 0; piece < row_pieces; piece += 2) group_mma(sums[0], a + piece, b + piece);
    commit_group_mma();
    wait_for_group_mma<1>(sums[0]);
  }

 private:
  /// The matrix descriptor of swizzled rows that start at a multiple of 1024 bytes.
  __device__ static std::uint64_t describe(std::uint32_t address) {
    constexpr std::uint64_t unused_leading_offset = std::uint64_t{1} << 16U;
    constexpr std::uint64_t eight_row_stride = std::uint64_t{8 * row_bytes / piece_bytes} << 32U;
    constexpr std::uint64_t swizzle_128 = std::uint64_t{1} << 62U;
    return (address & 0x3ffffU) / piece_bytes | unused_leading_offset | eight_row_stride |
           swizzle_128;
  }
};

}  // namespace vqood::kernels::cuda
