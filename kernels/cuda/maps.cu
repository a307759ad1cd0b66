// The calls on maps of few channels, which are small beside the layers that make them.

#include "kernels/cuda/queue.cuh"
#include "kernels/map_math.hpp"

namespace vqood::kernels::cuda {
namespace {

/// A thread takes an item.
template <class T, class Call>
__global__ void compute_items(const Call call, std::int64_t count) {
  for (const std::int64_t item : thread_items(count)) compute_item<T>(call, item);
}

template <class Call>
void enqueue_items(const Call& call, std::int64_t count, Queue& queue) {
  queue.launch_threads(compute_items<float, Call>, count, call, count);
}

template <class Call>
void enqueue_items(const Call& call, std::int64_t count, DType real, Queue& queue) {
  with_real_type(
      real, [&]<class T>(T) { queue.launch_threads(compute_items<T, Call>, count, call, count); });
}

/// A warp takes a slice.
__global__ void masked_mean(const MaskedMean call) {
  const WarpItems pixels{static_cast<int>(call.x.shape.slice_pixels())};
  for (const std::int64_t slice : warp_items(call.x.shape.n)) {
    const float mean = masked_mean_slice(call, slice, pixels);
    if (lane_index() == 0) call.means.as<float>()[slice] = mean;
  }
}

}  // namespace

void enqueue(const ScalePixels& call, Queue& queue) {
  enqueue_items(call, call.y.shape.size(), call.x.dtype, queue);
}

void enqueue(const SubsampleTarget& call, Queue& queue) {
  enqueue_items(call, call.coarse.shape.pixels(), queue);
}

void enqueue(const AddProbabilities& call, Queue& queue) {
  enqueue_items(call, call.after.shape.pixels(), call.logits.dtype, queue);
}

void enqueue(const Entropy& call, Queue& queue) {
  enqueue_items(call, call.entropy.shape.pixels(), queue);
}

void enqueue(const SquaredLength& call, Queue& queue) {
  enqueue_items(call, call.x.shape.pixels(), call.x.dtype, queue);
}

void enqueue(const PseudoHuber& call, Queue& queue) {
  enqueue_items(call, call.squares.shape.pixels(), queue);
}

void enqueue(const OutlierLoss& call, Queue& queue) {
  enqueue_items(call, call.scores.shape.size(), queue);
}

void enqueue(const MaskedMean& call, Queue& queue) {
  queue.launch_warps(masked_mean, call.x.shape.n, call);
}

}  // namespace vqood::kernels::cuda
