#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "data/grid.hpp"

namespace vqood {

using Vector3 = std::array<double, 3>;

double dot(const Vector3& a, const Vector3& b);
Vector3 cross(const Vector3& a, const Vector3& b);

/// Fails, before anything is allocated, if `volumes` arrays of this size are past the limits.
Extent checked_extent(std::size_t slices, std::size_t height, std::size_t width,
                      std::size_t volumes, std::string_view name);

/// Makes axes that are nearly orthonormal exactly so, and fails on any other fault of the geometry.
Grid checked_grid(const Extent& extent, const Vector3& origin, const Vector3& spacing,
                  std::array<Vector3, 3> axes, std::string_view name);

/// Whether a slice's normal is nearer to the patient's long axis than to the other two.
bool is_axial(const Vector3& normal);
/// The slices are taken to lie across the coarsest axis, since a file may store its axes in any
/// order. A grid with no such axis is as good as an axial one.
bool is_axial(const Grid& grid);

}  // namespace vqood
