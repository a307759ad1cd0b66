// Dropout, and the repeats that let one batch hold all of its passes.

#include "kernels/cuda/packs.cuh"
#include "kernels/cuda/queue.cuh"
#include "kernels/dropout_math.hpp"

namespace vqood::kernels::cuda {
namespace {

/// A thread masks a pack; no pack straddles two slices.
template <class Real>
__global__ void dropout(const Dropout call) {
  const std::int64_t size = call.x.shape.slice_size();
  for (const std::int64_t index : thread_items(call.x.shape.size() / Real::width)) {
    const std::int64_t offset = index * Real::width;
    const SliceMask mask(call, static_cast<int>(offset / size));
    const auto first = static_cast<std::uint32_t>(offset % size);
    const auto factors = Real::Pack::of([&](int i) { return mask.factor(first + i); });
    Real::store(call.y, offset, factors * Real::load(call.x, offset));
  }
}

/// A thread reads a pack once, and writes all of its copies.
template <class Real>
__global__ void repeat(const Repeat call) {
  const std::int64_t size = call.x.shape.slice_size();
  const int copies = call.y.shape.n / call.x.shape.n;
  for (const std::int64_t index : thread_items(call.x.shape.size() / Real::width)) {
    const std::int64_t offset = index * Real::width;
    const auto pack = Real::load(call.x, offset);
    const std::int64_t first = offset / size * copies * size + offset % size;
    for (int copy = 0; copy < copies; ++copy) Real::store(call.y, first + copy * size, pack);
  }
}

}  // namespace

void enqueue(const Dropout& call, Queue& queue) {
  with_packs(call.x.dtype, call.x.shape.slice_size(), [&]<class Real>(Real) {
    queue.launch_threads(dropout<Real>, call.x.shape.size() / Real::width, call);
  });
}

void enqueue(const Repeat& call, Queue& queue) {
  with_packs(call.x.dtype, call.x.shape.slice_size(), [&]<class Real>(Real) {
    queue.launch_threads(repeat<Real>, call.x.shape.size() / Real::width, call);
  });
}

}  // namespace vqood::kernels::cuda
