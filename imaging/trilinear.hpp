#pragma once

#include <array>
#include <cstddef>

#include "imaging/studies/image.hpp"

namespace vqood {

/// Linear interpolation in an image, whose outermost voxels go on beyond it.
class Trilinear {
 public:
  struct Sample {
    float value = 0;
    std::array<float, 3> slope{};  ///< Per voxel, along each axis.
  };

  /// The image must outlive this.
  explicit Trilinear(const Image& image)
      : voxels_(image.voxels.data()), extent_(image.grid.extent) {}

  [[nodiscard]] Sample at(float x, float y, float z) const {
    const Place column = locate(x, extent_.width, 1);
    const Place row = locate(y, extent_.height, extent_.width);
    const Place slice = locate(z, extent_.slices, std::ptrdiff_t{extent_.width} * extent_.height);
    const auto along_row = [&](const float* voxel) {
      const float rise = voxel[column.step] - voxel[0];
      return Sample{voxel[0] + column.share * rise, {rise, 0, 0}};
    };
    const auto in_slice = [&](const float* voxel) {
      return blend<1>(along_row(voxel), along_row(voxel + row.step), row.share);
    };
    const float* const corner = voxels_ + column.offset + row.offset + slice.offset;
    return blend<2>(in_slice(corner), in_slice(corner + slice.step), slice.share);
  }

 private:
  struct Place {
    std::ptrdiff_t offset;
    std::ptrdiff_t step;  ///< To the other neighbour; 0 beyond the ends.
    float share;
  };

  static Place locate(float index, int length, std::ptrdiff_t stride) {
    if (!(index >= 0)) return {0, 0, 0};
    if (index >= static_cast<float>(length - 1)) return {(length - 1) * stride, 0, 0};
    const auto below = static_cast<int>(index);
    return {below * stride, stride, index - static_cast<float>(below)};
  }

  template <int Axis>
  static Sample blend(Sample first, const Sample& second, float share) {
    for (int i = 0; i < Axis; ++i) first.slope[i] += share * (second.slope[i] - first.slope[i]);
    first.slope[Axis] = second.value - first.value;
    first.value += share * first.slope[Axis];
    return first;
  }

  const float* voxels_;
  Extent extent_;
};

}  // namespace vqood
