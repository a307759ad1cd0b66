#pragma once

// Takes the place of kernels/cuda/hardware.cuh, which says what each of these does.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <source_location>

#include "kernels/view.hpp"
#include "tests/cuda/emulator/asynchronous.hpp"
#include "tests/cuda/emulator/gpu.hpp"
#include "tests/cuda/emulator/matrices.hpp"

#define __device__
#define __global__
#define __grid_constant__
#define __launch_bounds__(...)
#define threadIdx (::vqood::emulator::position.thread)
#define blockIdx (::vqood::emulator::position.block)
#define blockDim (::vqood::emulator::position.threads)
#define gridDim (::vqood::emulator::position.blocks)

struct CUstream_st : vqood::emulator::Gpu {  // NOLINT(readability-identifier-naming)
  using Gpu::Gpu;
};

namespace vqood::kernels::cuda {

using GroupSums = emulator::GroupSums;
using Site = std::source_location;

template <class... Parameters, class... Arguments>
void launch_kernel(void (*kernel)(Parameters...), std::int64_t blocks, std::int64_t block_rows,
                   int threads, std::size_t shared_bytes, CUstream_st* stream,
                   const Arguments&... arguments) {
  stream->run({reinterpret_cast<const void*>(kernel), {blocks, block_rows}, threads, shared_bytes},
              [&] { kernel(arguments...); });
}

template <class... Parameters>
void allow_shared_bytes(void (*kernel)(Parameters...), std::size_t bytes) {
  emulator::allow_shared_bytes(reinterpret_cast<const void*>(kernel), bytes);
}

inline std::byte* shared_memory() {
  return emulator::block_memory().data();
}

inline std::uint32_t shared_address(const void* pointer) {
  return static_cast<const std::byte*>(pointer) - shared_memory();
}

inline void sync_block(Site site = Site::current()) {
  if (emulator::current_gpu().keeps(site)) emulator::meet_block(site);
}

template <class T>
T shuffle_xor(T value, int lane_mask) {
  emulator::Shuffle shuffle{0, lane_mask};
  std::memcpy(&shuffle.offered, &value, sizeof value);
  emulator::meet_warp(emulator::shuffle_together, &shuffle);
  std::memcpy(&value, &shuffle.received, sizeof value);
  return value;
}

inline std::uint32_t ballot(bool vote) {
  std::uint32_t votes = vote ? 1U << (threadIdx.x % emulator::lanes) : 0;
  for (int mask = 1; mask < emulator::lanes; mask *= 2) votes |= shuffle_xor(votes, mask);
  return votes;
}

inline std::uint32_t round_to_bf16_pair(float low, float high) {
  return BFloat16(low).bits | std::uint32_t{BFloat16(high).bits} << 16U;
}

inline float float_from_bits(std::uint32_t bits) {
  return std::bit_cast<float>(bits);
}

template <class T>
T read_once(const T* from) {
  return *from;
}

template <class T>
void write_whole(T* to, const T& value) {
  *to = value;
}

/// The source is read here, where the sanitizers check its bounds and alignment.
inline void copy_async(std::uint32_t to, const void* from, bool inside) {
  emulator::Piece piece{};
  if (inside) piece = *static_cast<const emulator::Piece*>(from);
  emulator::start_copy(to, piece);
}

inline void commit_copies(Site site = Site::current()) {
  if (emulator::current_gpu().keeps(site)) emulator::commit_copies();
}

template <int Pending>
void wait_for_copies(Site site = Site::current()) {
  if (emulator::current_gpu().keeps(site)) emulator::wait_for_copies(Pending);
}

inline std::array<std::uint32_t, 4> load_matrices(std::uint32_t row) {
  return emulator::load_matrices(row);
}

inline void warp_mma(std::array<float, 4>& d, const std::array<std::uint32_t, 4>& a,
                     std::uint32_t b0, std::uint32_t b1) {
  emulator::warp_mma(d, a, {b0, b1});
}

inline void publish_to_group_mma(Site site = Site::current()) {
  if (emulator::current_gpu().keeps(site)) emulator::publish_copies();
}

inline void begin_group_mma(GroupSums& /*d*/, Site site = Site::current()) {
  if (emulator::current_gpu().keeps(site)) emulator::fence_group_mma();
}

inline void group_mma(GroupSums& d, std::uint64_t a, std::uint64_t b) {
  emulator::start_group_mma(d, a, b);
}

inline void commit_group_mma(Site site = Site::current()) {
  if (emulator::current_gpu().keeps(site)) emulator::commit_group_mma();
}

template <int Pending>
void wait_for_group_mma(GroupSums& /*d*/, Site site = Site::current()) {
  if (emulator::current_gpu().keeps(site)) emulator::wait_for_group_mma(Pending);
}

}  // namespace vqood::kernels::cuda
