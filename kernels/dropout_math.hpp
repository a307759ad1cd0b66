#pragma once

// Dropout's mask, shared by the CPU and the CUDA kernels. It is a hash of a counter, so it has no
// state, and the backward pass finds it again.

#include <cstdint>

#include "kernels/calls.hpp"

namespace vqood::kernels {

/// MurmurHash3's finaliser: each bit of the result depends on every bit of x.
VQOOD_HOST_DEVICE constexpr std::uint32_t scramble(std::uint32_t x) {
  x = (x ^ (x >> 16U)) * 0x85ebca6bU;
  x = (x ^ (x >> 13U)) * 0xc2b2ae35U;
  return x ^ (x >> 16U);
}

/// Number `index` of the random stream that `seed` names.
VQOOD_HOST_DEVICE constexpr std::uint32_t random_bits(std::uint32_t seed, std::uint32_t index) {
  return scramble(seed ^ ((index + 1) * 0x9e3779b9U));
}

class SliceMask {
 public:
  VQOOD_HOST_DEVICE SliceMask(const Dropout& call, int slice)
      : least_kept_(static_cast<std::uint32_t>(call.rate * 0x1p32F)), gain_(1 / (1 - call.rate)) {
    const int run = call.x.shape.n / call.keys.shape.n;
    const std::uint32_t key = call.keys.as<std::uint32_t>()[slice / run];
    seed_ = random_bits(random_bits(key, slice % run), call.layer);
  }

  /// What the slice's element at `index` is multiplied by.
  [[nodiscard]] VQOOD_HOST_DEVICE float factor(std::uint32_t index) const {
    return random_bits(seed_, index) >= least_kept_ ? gain_ : 0;
  }

 private:
  std::uint32_t least_kept_;
  float gain_;
  std::uint32_t seed_ = 0;
};

}  // namespace vqood::kernels
