#pragma once

#include <cstddef>

/// What a cohort may hold. Sizes are checked before any voxel is read.
namespace vqood::limits {

inline constexpr std::size_t cases = 200'000;
inline constexpr std::size_t channels = 16;
inline constexpr int classes = 256;
inline constexpr std::size_t slices = 2048;
inline constexpr std::size_t image_side = 2048;
inline constexpr std::size_t case_voxels = std::size_t{1} << 26;
/// Of the scan that a case was made from, on whose grid its maps are written.
inline constexpr std::size_t scan_voxels = std::size_t{1} << 28;

/// Images are normalised to about 0-1. The margin lets noise, ringing and bias fields be scored.
inline constexpr float lowest_intensity = -2;
inline constexpr float highest_intensity = 8;
/// An image that never reaches this is in physical units, such as ADC in mm2/s.
inline constexpr float faintest_peak = 0.01F;

}  // namespace vqood::limits
