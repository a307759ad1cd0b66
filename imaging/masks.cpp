#include "imaging/masks.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

#include "support/error.hpp"

namespace vqood {

namespace {

/// Takes the component of `seed` out of the image, and gives its voxels' indices.
std::vector<std::size_t> take_component(Image& image, std::size_t seed, float threshold) {
  const Extent& extent = image.grid.extent;
  std::vector<std::size_t> members;
  const auto take = [&](std::size_t index) {
    if (!(image.voxels[index] > threshold)) return;
    image.voxels[index] = threshold;
    members.push_back(index);
  };
  take(seed);
  for (std::size_t done = 0; done < members.size();) {
    const std::size_t index = members[done++];
    std::size_t stride = 1;
    for (const std::size_t length : {extent.width, extent.height, extent.slices}) {
      const std::size_t place = index / stride % length;
      if (place > 0) take(index - stride);
      if (place + 1 < length) take(index + stride);
      stride *= length;
    }
  }
  return members;
}

}  // namespace

Foreground measure_foreground(const Image& mask, const Grid& scan, const Affine& motion) {
  const Affine to_world = index_to_world(mask.grid);
  const Affine to_scan = index_to_world(scan).inverse() * motion * to_world;
  const Eigen::Array3d size = size_of(scan);
  const Extent& extent = mask.grid.extent;
  Point sum = Point::Zero();
  double count = 0;
  double inside = 0;
  for (std::size_t i = 0; i < mask.voxels.size(); ++i) {
    if (!(mask.voxels[i] > 0)) continue;
    const std::size_t row = i / extent.width;
    const std::size_t slice = row / extent.height;
    const Point index(i % extent.width, row % extent.height, slice);
    sum += index;
    ++count;
    if (is_inside(to_scan * index, size)) ++inside;
  }
  if (count == 0) return {};
  return {count * std::abs(to_world.linear().determinant()) / 1000, to_world * Point(sum / count),
          inside / count};
}

Image read_mask(const std::filesystem::path& path, std::string_view what, const Grid& scan) {
  Image mask = read_image(path);
  const Foreground foreground = measure_foreground(mask, scan);
  require(foreground.millilitres == 0 || foreground.share_inside >= 0.5,
          "the {} mask {} misses the T2 image: {:.0f}% of it lies outside. Check that it belongs "
          "to this study, and that it was saved with its origin and directions.",
          what, path.string(), 100 * (1 - foreground.share_inside));
  return mask;
}

Image largest_component(Image image, float threshold) {
  std::vector<std::size_t> largest;
  for (std::size_t i = 0; i < image.voxels.size(); ++i) {
    if (!(image.voxels[i] > threshold)) continue;
    std::vector<std::size_t> component = take_component(image, i, threshold);
    if (component.size() > largest.size()) largest = std::move(component);
  }
  std::ranges::fill(image.voxels, 0.0F);
  for (const std::size_t index : largest) image.voxels[index] = 1;
  return image;
}

}  // namespace vqood
