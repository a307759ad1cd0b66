#pragma once

// How threads share out work, and how a warp adds up. Sums have a fixed order.

#include <cstdint>

#include "kernels/cuda/hardware.cuh"
#include "kernels/view.hpp"

namespace vqood::kernels::cuda {

inline constexpr int warp_threads = 32;
inline constexpr int block_threads = 256;

VQOOD_HOST_DEVICE constexpr std::int64_t ceil_div(std::int64_t count, std::int64_t size) {
  return (count + size - 1) / size;
}

/// Unlike std::min, this takes no references, which device code cannot make to a constant.
VQOOD_HOST_DEVICE constexpr std::int64_t lesser(std::int64_t a, std::int64_t b) {
  return a < b ? a : b;
}

__device__ inline int thread_index() {
  return static_cast<int>(threadIdx.x);
}
__device__ inline int lane_index() {
  return thread_index() % warp_threads;
}
__device__ inline int warp_index() {
  return thread_index() / warp_threads;
}

template <class Layout>
__device__ Layout& shared() {
  return *reinterpret_cast<Layout*>(shared_memory());
}

/// The range first, first + step, ... below `limit`. It is its own iterator.
struct Steps {
  std::int64_t first;
  std::int64_t limit;
  std::int64_t step;

  [[nodiscard]] __device__ Steps begin() const { return *this; }
  [[nodiscard]] __device__ std::int64_t end() const { return limit; }
  __device__ std::int64_t operator*() const { return first; }
  __device__ void operator++() { first += step; }
  __device__ bool operator!=(std::int64_t bound) const { return first < bound; }
};

/// This thread's share of `count` items, when neighbouring threads take neighbouring items.
__device__ inline Steps thread_items(std::int64_t count) {
  return {std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x, count,
          std::int64_t{gridDim.x} * blockDim.x};
}

/// This warp's share of `count` items.
__device__ inline Steps warp_items(std::int64_t count) {
  const Steps threads = thread_items(count);
  return {threads.first / warp_threads, count, threads.step / warp_threads};
}

/// This lane's share of `count` items that its warp has to itself.
__device__ inline Steps lane_items(std::int64_t count) {
  return {lane_index(), count, warp_threads};
}

/// Gives each run of `Lanes` neighbouring lanes the sum of their values.
template <int Lanes = warp_threads, class T>
__device__ T sum_lanes(T value) {
#pragma unroll
  for (int mask = 1; mask < Lanes; mask *= 2) value += shuffle_xor(value, mask);
  return value;
}

/// Gives every lane of a warp term(0) + ... + term(count - 1).
template <class Term>
__device__ double warp_total(std::int64_t count, Term term) {
  double sum = 0;
#pragma unroll 8
  for (std::int64_t i = lane_index(); i < count; i += warp_threads) sum += term(i);
  return sum_lanes(sum);
}

/// Indices below `count` that a warp shares, as the formulas that are shared with the CPU take
/// them.
struct WarpItems {
  int count;

  template <class Visit>
  __device__ void for_each(const Visit& visit) const {
    for (const std::int64_t index : lane_items(count)) visit(static_cast<int>(index));
  }

  template <class Term>
  [[nodiscard]] __device__ float sum(const Term& term) const {
    float total = 0;
    for_each([&](int index) { total += term(index); });
    return sum_lanes(total);
  }
};

/// The second stage of a sum: the total of `count` partial sums that lie `stride` apart.
__device__ inline double total_of_parts(const float* parts, std::int64_t count,
                                        std::int64_t stride = 1) {
  return warp_total(count, [&](std::int64_t part) { return parts[part * stride]; });
}

}  // namespace vqood::kernels::cuda
