// The boxes around regions, and moves between the windows that they place.

#include "kernels/cuda/packs.cuh"
#include "kernels/cuda/queue.cuh"
#include "kernels/geometry.hpp"

namespace vqood::kernels::cuda {
namespace {

/// Gives every lane the bounds of all.
__device__ Bounds join_lanes(Bounds bounds) {
#pragma unroll
  for (int mask = 1; mask < warp_threads; mask *= 2) {
    bounds.include({shuffle_xor(bounds.top, mask), shuffle_xor(bounds.left, mask),
                    shuffle_xor(bounds.bottom, mask), shuffle_xor(bounds.right, mask)});
  }
  return bounds;
}

/// A warp takes a row of the mask.
__global__ void bound_rows(const View mask, Bounds* rows) {
  const Shape& shape = mask.shape;
  for (const std::int64_t item : warp_items(std::int64_t{shape.n} * shape.h)) {
    const auto row = static_cast<int>(item % shape.h);
    const float* values = mask.as<float>() + item * shape.w;
    Bounds bounds;
    for (int column = lane_index(); column < shape.w; column += warp_threads) {
      if (values[column] != 0) bounds.include({row, column, row, column});
    }
    bounds = join_lanes(bounds);
    if (lane_index() == 0) rows[item] = bounds;
  }
}

/// A warp takes a slice.
__global__ void bound_slices(const BoundingBoxes call, const Bounds* rows) {
  const Shape& shape = call.mask.shape;
  for (const std::int64_t slice : warp_items(shape.n)) {
    Bounds bounds;
    for (const std::int64_t row : lane_items(shape.h)) bounds.include(rows[slice * shape.h + row]);
    bounds = join_lanes(bounds);
    if (lane_index() == 0) bounds.store(call.boxes, slice);
  }
}

/// Enough for a lane to pay for placing the windows, and few enough to share out a small map.
constexpr int run_packs = 4 * warp_threads;

template <class Real>
VQOOD_HOST_DEVICE std::int64_t runs_per_row(const Shape& shape) {
  return ceil_div(std::int64_t{shape.w} * shape.c / Real::width, run_packs);
}

/// A warp takes a run of packs in a row of y. They lie side by side in x too.
template <class Real>
__global__ void crop(const Crop call) {
  const Shape& x = call.x.shape;
  const Shape& y = call.y.shape;
  const std::int64_t runs = runs_per_row<Real>(y);
  const std::int64_t x_row_size = std::int64_t{x.w} * x.c;
  const std::int64_t y_row_size = std::int64_t{y.w} * y.c;
  for (const std::int64_t item : warp_items(runs * y.n * y.h)) {
    const std::int64_t row = item / runs;
    const Pixel start = place_in_x(call, pixel_at(y, row * y.w));
    const std::int64_t x_row = index_of(x, {start.slice, start.row, 0});
    for (const std::int64_t pack : lane_items(run_packs)) {
      const std::int64_t in_y = (item % runs * run_packs + pack) * Real::width;
      if (in_y >= y_row_size) break;
      const std::int64_t in_x = in_y + std::int64_t{start.column} * x.c;
      const bool covered = x_row != no_pixel && in_x >= 0 && in_x < x_row_size;
      const auto value = covered ? Real::load(call.x, x_row * x.c + in_x) : typename Real::Pack{};
      const std::int64_t offset = row * y_row_size + in_y;
      Real::store(call.y, offset, apply_epilogue<Real>(call.epilogue, offset, value));
    }
  }
}

}  // namespace

void enqueue(const BoundingBoxes& call, Queue& queue) {
  const Shape& shape = call.mask.shape;
  const std::int64_t count = std::int64_t{shape.n} * shape.h;
  auto* rows = queue.scratch<Bounds>(count);
  queue.launch_warps(bound_rows, count, call.mask, rows);
  queue.launch_warps(bound_slices, shape.n, call, rows);
}

void enqueue(const Crop& call, Queue& queue) {
  const Shape& y = call.y.shape;
  with_packs(call.y.dtype, y.c, [&]<class Real>(Real) {
    queue.launch_warps(crop<Real>, runs_per_row<Real>(y) * y.n * y.h, call);
  });
}

}  // namespace vqood::kernels::cuda
