#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace vqood {

// From scanner signals, all on one grid, to a cohort's channels in 0-1.

/// Takes the 0.05th and 99.95th percentiles to 0 and 1.
std::vector<float> normalise_t2w(std::span<const float> signal);

struct DiffusionImage {
  float b = 0;  ///< In s/mm2.
  std::span<const float> signal;
};

struct DiffusionChannels {
  std::vector<float> adc;  ///< In 1e-6 mm2/s, over 3000.
  std::vector<float> dwi;  ///< At b = 2000, over half the gland's median at b = 0.
};

/// Fits one exponential through two images. The gland must not be empty.
DiffusionChannels derive_diffusion(const DiffusionImage& low, const DiffusionImage& high,
                                   std::span<const std::uint8_t> gland);

}  // namespace vqood
