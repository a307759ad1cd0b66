#pragma once

#include <array>

#include "data/extent.hpp"

namespace vqood {

/// Where an array of voxels lies in the patient, in LPS millimetres. As in ITK, the first axis is
/// the one along a row, and the last one counts slices.
struct Grid {
  Extent extent;
  std::array<double, 3> origin{};  ///< The centre of the first voxel.
  std::array<double, 3> spacing{1, 1, 1};
  /// Row by row. Each column is the direction of an axis.
  std::array<double, 9> direction{1, 0, 0, 0, 1, 0, 0, 0, 1};

  bool operator==(const Grid&) const = default;
};

}  // namespace vqood
