#include <algorithm>

#include "kernels/cpu/kernels.hpp"
#include "kernels/cpu/parallel.hpp"
#include "kernels/geometry.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/crop.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace vqood::kernels::cpu::HWY_NAMESPACE {
namespace {

template <class T>
void crop_row(const Crop& call, std::int64_t row) {
  const Shape& shape = call.y.shape;
  const VectorEpilogue<T> epilogue(call.epilogue);
  const T* x = call.x.as<T>();
  T* y = call.y.as<T>();
  const Pixel start = place_in_x(call, pixel_at(shape, row * shape.w));
  // x covers the columns [left, right) of this row.
  const int left = std::clamp(-start.column, 0, shape.w);
  const std::int64_t source = index_of(call.x.shape, {start.slice, start.row, start.column + left});
  const int right = source == no_pixel ? left : std::min(shape.w, call.x.shape.w - start.column);
  const auto offset = [&](int column) { return (row * shape.w + column) * shape.c; };

  const auto blank = [=](std::int64_t i, auto memory) {
    memory.store(epilogue(splat(0), i, memory), y + i);
  };
  const std::int64_t shift = source * shape.c - offset(left);
  for_each_vector(offset(0), offset(left), blank);
  for_each_vector(offset(left), offset(right), [=](std::int64_t i, auto memory) {
    memory.store(epilogue(memory.load(x + (i + shift)), i, memory), y + i);
  });
  for_each_vector(offset(right), offset(shape.w), blank);
}

void crop(const Crop& call) {
  const auto [n, h, w, c] = call.y.shape;
  with_real_type(call.y.dtype, [&]<class T>(T) {
    parallel_each(std::int64_t{n} * h, 2L * w * c, [&](auto row) { crop_row<T>(call, row); });
  });
}

}  // namespace
}  // namespace vqood::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vqood::kernels::cpu {

VQOOD_DISPATCH(Crop, crop)

void run(const BoundingBoxes& call) {
  const Shape& shape = call.mask.shape;
  parallel_each(shape.n, shape.slice_pixels(), [&](std::int64_t slice) {
    const float* mask = call.mask.as<float>() + slice * shape.slice_pixels();
    Bounds bounds;
    for (int row = 0; row < shape.h; ++row) {
      for (int column = 0; column < shape.w; ++column) {
        if (*mask++ != 0) bounds.include({row, column, row, column});
      }
    }
    bounds.store(call.boxes, slice);
  });
}

}  // namespace vqood::kernels::cpu
#endif
