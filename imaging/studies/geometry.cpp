#include "imaging/studies/geometry.hpp"

#include <algorithm>
#include <cmath>

#include "data/limits.hpp"
#include "support/error.hpp"

namespace vqood {

double dot(const Vector3& a, const Vector3& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

Vector3 cross(const Vector3& a, const Vector3& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

Extent checked_extent(std::size_t slices, std::size_t height, std::size_t width,
                      std::size_t volumes, std::string_view name) {
  constexpr std::size_t series_voxels = std::size_t{1} << 28;
  const std::size_t voxels = slices * height * width;
  require(slices <= limits::slices && std::max(height, width) <= limits::image_side && voxels > 0 &&
              voxels <= limits::case_voxels && volumes > 0 && volumes <= series_voxels / voxels,
          "{} declares {} volume(s) of {} x {} x {} voxels. The limits are {} along an axis, {} in "
          "a volume and {} in all.",
          name, volumes, slices, height, width, limits::image_side, limits::case_voxels,
          series_voxels);
  return {static_cast<int>(slices), static_cast<int>(height), static_cast<int>(width)};
}

Grid checked_grid(const Extent& extent, const Vector3& origin, const Vector3& spacing,
                  std::array<Vector3, 3> axes, std::string_view name) {
  constexpr double skew = 0.02;
  Grid grid{extent, origin, spacing};
  for (int axis = 0; axis < 3; ++axis) {
    require(spacing[axis] >= 0.01 && spacing[axis] <= 100 && std::abs(origin[axis]) < 1e6,
            "{} has a spacing of {} mm and an origin at {} mm, which no scan has. Mend its header.",
            name, spacing[axis], origin[axis]);
    Vector3& direction = axes[axis];
    bool square = true;
    for (int earlier = 0; earlier < axis; ++earlier) {
      const double overlap = dot(direction, axes[earlier]);
      square = square && std::abs(overlap) < skew;
      for (int i = 0; i < 3; ++i) direction[i] -= overlap * axes[earlier][i];
    }
    const double length = std::sqrt(dot(direction, direction));
    require(square && std::abs(length - 1) < skew,
            "{} has axes that are not at right angles. Resample it to a regular grid.", name);
    for (int i = 0; i < 3; ++i) grid.direction[3 * i + axis] = direction[i] /= length;
  }
  return grid;
}

bool is_axial(const Vector3& normal) {
  return std::abs(normal[2]) >= std::max(std::abs(normal[0]), std::abs(normal[1]));
}

bool is_axial(const Grid& grid) {
  const auto [finest, coarsest] = std::ranges::minmax_element(grid.spacing);
  const auto axis = coarsest - grid.spacing.begin();
  return *coarsest < 1.5 * *finest ||
         is_axial(
             Vector3{grid.direction[axis], grid.direction[3 + axis], grid.direction[6 + axis]});
}

}  // namespace vqood
