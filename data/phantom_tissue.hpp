#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace vqood::phantom {

/// `glandular` and `stroma` mix into the healthy prostate; `inflamed` is the benign mimic of
/// cancer.
enum class Tissue : std::uint8_t {
  air,
  fat,
  muscle,
  cortex,
  marrow,
  urine,
  wall,
  glandular,
  stroma,
  inflamed,
  tumour
};

inline constexpr std::size_t tissue_count = static_cast<std::size_t>(Tissue::tumour) + 1;

/// A number for each tissue, such as its share of a voxel or its signal.
using PerTissue = std::array<float, tissue_count>;

struct TissueProperties {
  float density;  ///< Of protons, relative to water.
  float t1;       ///< Milliseconds; likewise `t2`.
  float t2;
  float diffusivity;  ///< In 1e-6 mm2/s, as b goes to 0.
  float kurtosis;     ///< How far the decay with b departs from one exponential.
  float fat_share;    ///< The part of the signal that fat suppression removes.
};

/// Round values of the order usual at 3 T, in the order of `Tissue`.
inline constexpr std::array<TissueProperties, tissue_count> typical_tissues{{
    {0.00F, 1000, 1, 0, 0.0F, 0},         // air
    {1.00F, 380, 135, 200, 0.0F, 0.94F},  // fat
    {0.65F, 1400, 42, 1500, 0.5F, 0},     // muscle
    {0.10F, 400, 10, 300, 0.0F, 0},       // cortex
    {0.80F, 550, 105, 400, 0.0F, 0.9F},   // marrow
    {1.00F, 4000, 1200, 3000, 0.0F, 0},   // urine
    {0.70F, 1300, 55, 1450, 0.7F, 0},     // wall
    {0.90F, 1700, 190, 2350, 0.5F, 0},    // glandular
    {0.72F, 1400, 58, 1150, 0.8F, 0},     // stroma
    {0.88F, 1500, 125, 1230, 0.8F, 0},    // inflamed
    {0.80F, 1400, 68, 820, 1.2F, 0},      // tumour
}};

}  // namespace vqood::phantom
