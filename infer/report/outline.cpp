#include "infer/report/outline.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <numeric>
#include <span>
#include <utility>

namespace vqood {

namespace {

/// The least and greatest of some coordinates.
struct Range {
  int first = std::numeric_limits<int>::max();
  int last = -1;

  void include(int at) {
    first = std::min(first, at);
    last = std::max(last, at);
  }
  [[nodiscard]] int length() const { return last - first + 1; }
  /// Where a stretch of `wanted` pixels starts that is centred on the range, within `size`.
  [[nodiscard]] int centre(int wanted, int size) const {
    return std::clamp(first - (wanted - length()) / 2, 0, size - wanted);
  }
};

/// A square where the image allows. The margin shows the rectum and the bladder, and so a coil.
Crop crop_around(const Range& rows, const Range& columns, const Extent& extent) {
  if (rows.last < 0) return {0, 0, extent.height, extent.width};
  const int side = std::max(std::max(rows.length(), columns.length()) * 3 / 2,
                            (std::max(extent.height, extent.width) + 1) / 2);
  const int height = std::min(side, extent.height);
  const int width = std::min(side, extent.width);
  return {rows.centre(height, extent.height), columns.centre(width, extent.width), height, width};
}

/// Uncertainty and the lesions, true and predicted, weigh the same. Ties go outwards from the best.
std::vector<int> most_telling_first(const std::vector<SliceContent>& slices) {
  float most_uncertain = std::numeric_limits<float>::min();
  float most_marked = 1;
  for (const SliceContent& slice : slices) {
    most_uncertain = std::max(most_uncertain, slice.uncertainty);
    most_marked = std::max<float>(most_marked, slice.target + slice.predicted);
  }
  std::vector<int> order(slices.size());
  std::iota(order.begin(), order.end(), 0);
  int centre = static_cast<int>(slices.size()) / 2;
  const auto interest = [&](int index) {
    const SliceContent& slice = slices[index];
    return std::pair(
        slice.uncertainty / most_uncertain + (slice.target + slice.predicted) / most_marked,
        -std::abs(index - centre));
  };
  centre = std::ranges::max(order, {}, interest);
  std::ranges::stable_sort(order, std::greater{}, interest);
  return order;
}

bool is_reconstructed(const Maps& maps, const Extent& extent, int slice) {
  return std::ranges::any_of(maps.reconstruction, [&](std::span<const float> channel) {
    return std::ranges::any_of(
        channel.subspan(slice * extent.slice_pixels(), extent.slice_pixels()),
        [](float value) { return value != 0; });
  });
}

}  // namespace

Outline outline_case(const Case& scan, const Maps& maps) {
  const Extent& extent = scan.extent;
  const Batch& batch = scan.slices;
  Outline outline;
  Range rows;
  Range columns;
  for (int slice = 0; slice < extent.slices; ++slice) {
    SliceContent content{.reconstructed = is_reconstructed(maps, extent, slice)};
    for (int y = 0; y < extent.height; ++y) {
      const std::size_t padded = (std::size_t{1} * slice * batch.height + y) * batch.width;
      const std::size_t plain = (std::size_t{1} * slice * extent.height + y) * extent.width;
      for (int x = 0; x < extent.width; ++x) {
        const bool gland = !batch.gland.empty() && batch.gland[padded + x] > 0;
        const bool target = batch.target[padded + x] > 0;
        const bool predicted = maps.classes[plain + x] > 0;
        if (const float uncertainty = maps.uncertainty[plain + x]; uncertainty > 0) {
          content.uncertainty += uncertainty;
          outline.peak_uncertainty = std::max(outline.peak_uncertainty, uncertainty);
        }
        if (!gland && !target && !predicted) continue;
        content.gland += gland;
        content.target += target;
        content.predicted += predicted;
        rows.include(y);
        columns.include(x);
      }
    }
    outline.slices.push_back(content);
  }
  outline.crop = crop_around(rows, columns, extent);
  outline.order = most_telling_first(outline.slices);
  return outline;
}

}  // namespace vqood
