#include "engine/ops/region.hpp"

#include <algorithm>

#include "engine/autograd.hpp"
#include "kernels/cpu/kernels.hpp"

namespace vqood {

using namespace kernels;

namespace {

void crop_backward(const Crop& call, Gradients& gradients) {
  gradients.add(call.x, crop(gradients.of(call.y), call.boxes, call.y_window, call.x_window,
                             {call.x.shape.h, call.x.shape.w}));
}

}  // namespace

Tensor bounded_boxes(Tensor region, Size size) {
  Graph& graph = region.graph();
  const Tensor boxes = graph.temporary({region.shape().n, 1, 1, 4}, DType::i32);
  graph.add({BoundingBoxes{region, boxes}});
  graph.promise({region, boxes, size});
  return boxes;
}

std::vector<Box> boxes_around(std::span<const float> region, Size slice) {
  std::vector<Box> boxes(region.size() / slice.height / slice.width);
  const auto slices = static_cast<int>(boxes.size());
  cpu::run(BoundingBoxes{
      {const_cast<float*>(region.data()), DType::f32, {slices, slice.height, slice.width, 1}},
      {boxes.data(), DType::i32, {slices, 1, 1, 4}}});
  return boxes;
}

bool grow_to_hold(std::span<const Box> boxes, Size& size) {
  constexpr int step = 8;
  bool grown = false;
  const auto hold = [&](int length, int& room) {
    if (length <= room) return;
    room = (length + step - 1) / step * step;
    grown = true;
  };
  for (const Box& box : boxes) {
    hold(box.height, size.height);
    hold(box.width, size.width);
  }
  return grown;
}

Tensor pixel_distance(Tensor reference, Tensor features, Tensor mask) {
  const Tensor distances = like(mask);
  mask.graph().add({PixelDistance{{reference, features, mask}, distances}});
  return distances;
}

Moments masked_moments(Tensor x, Tensor mask) {
  // Enough to keep a GPU busy with a batch, and few enough to be copied from it.
  constexpr int bands = 8;
  const Tensor sums = x.graph().temporary({x.shape().n, bands, 1, x.shape().c});
  const Moments moments{sums, like(sums)};
  x.graph().add({MaskedMoments{x, mask, moments.sums, moments.squares}});
  return moments;
}

Tensor crop(Tensor x, Tensor boxes, const Window& from, const Window& to, Size size) {
  const Shape shape{x.shape().n, size.height, size.width, x.shape().c};
  if (from == to && shape == x.shape()) return x;
  const Tensor y = x.graph().temporary(shape, x.dtype());
  y.graph().add(Crop{boxes, from, to, x, {}, y}, crop_backward);
  return y;
}

}  // namespace vqood
