#include "data/batch.hpp"

#include <algorithm>
#include <cstddef>

#include "data/extent.hpp"

namespace vqood {

void SliceView::clear() const {
  for (const std::span<float> plane : {input, frame, gland}) std::ranges::fill(plane, 0.0F);
  std::ranges::fill(target, unknown_class);
}

SliceView Batch::slice(int index) {
  const auto part = [&](auto& values) {
    const std::size_t size = values.size() / slices;
    return std::span(values).subspan(index * size, size);
  };
  return {width, channels, part(input), part(frame), part(gland), part(target)};
}

Batch blank_batch(const Task& task, int slices, int height, int width) {
  const std::size_t pixels = Extent{slices, height, width}.voxels();
  return {.slices = slices,
          .height = height,
          .width = width,
          .channels = task.input_channels(),
          .input = std::vector<float>(pixels * task.input_channels()),
          .frame = std::vector<float>(pixels),
          .gland = std::vector<float>(task.kind == TaskKind::lesion ? pixels : 0),
          .target = std::vector<std::int32_t>(pixels, unknown_class),
          .outlier = std::vector<float>(slices)};
}

}  // namespace vqood
