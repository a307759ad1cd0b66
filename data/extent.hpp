#pragma once

#include <cstddef>

namespace vqood {

struct Extent {
  int slices = 0;
  int height = 0;
  int width = 0;

  [[nodiscard]] std::size_t slice_pixels() const { return std::size_t{1} * height * width; }
  [[nodiscard]] std::size_t voxels() const { return slices * slice_pixels(); }
  bool operator==(const Extent&) const = default;
};

}  // namespace vqood
