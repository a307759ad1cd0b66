// The segmentation loss and the prediction. The logits have few channels, so a thread takes a
// pixel.

#include "kernels/cuda/queue.cuh"
#include "kernels/segmentation_math.hpp"

namespace vqood::kernels::cuda {
namespace {

constexpr int part_pixels = 8 * warp_threads;

VQOOD_HOST_DEVICE std::int64_t parts_per_slice(const SegmentationSums& call) {
  return ceil_div(call.logits.shape.slice_pixels(), part_pixels);
}

/// A warp takes a part of a slice, 32 pixels at a time. Its first lane keeps the part's sums in
/// memory, because there may be too many classes for registers.
template <class T>
__global__ void segmentation_parts(const SegmentationSums call, float* parts) {
  const std::int64_t pixels = call.logits.shape.slice_pixels();
  const std::int64_t per_slice = parts_per_slice(call);
  for (const std::int64_t part : warp_items(call.logits.shape.n * per_slice)) {
    float* sums = parts + part * call.sums.shape.c;
    const std::int64_t slice_start = part / per_slice * pixels;
    const std::int64_t start = slice_start + part % per_slice * part_pixels;
    const std::int64_t end = lesser(start + part_pixels, slice_start + pixels);
    for (const std::int64_t first : Steps{start, end, warp_threads}) {
      const bool inside = first + lane_index() < end;
      const std::int64_t pixel = inside ? first + lane_index() : first;
      const int truth = inside ? call.target.as<std::int32_t>()[pixel] : -1;
      const PixelSoftmax<T> softmax(call.logits, pixel);
      const auto add = [&](int index, float term) {
        const float sum = sum_lanes(term);
        if (lane_index() == 0) sums[index] = first == start ? sum : sums[index] + sum;
      };
      for (int label = 0; label < softmax.classes(); ++label) {
        const SumPair terms = truth < 0 ? SumPair{} : segmentation_terms(softmax, truth, label);
        add(2 * label, terms.first);
        add(2 * label + 1, terms.second);
      }
    }
  }
}

/// A warp finishes one sum of one slice.
__global__ void segmentation_finish(const SegmentationSums call, const float* parts) {
  const int count = call.sums.shape.c;
  const std::int64_t per_slice = parts_per_slice(call);
  for (const std::int64_t i : warp_items(call.sums.shape.size())) {
    const float* first = parts + i / count * per_slice * count + i % count;
    const double sum = total_of_parts(first, per_slice, count);
    if (lane_index() == 0) call.sums.as<float>()[i] = static_cast<float>(sum);
  }
}

/// A thread takes a pixel.
template <class T>
__global__ void segmentation_sums_grad(const SegmentationSumsGrad call) {
  for (const std::int64_t pixel : thread_items(call.logits.shape.pixels())) {
    segmentation_sums_grad_pixel<T>(call, pixel);
  }
}

/// One thread does it all: there are only a few sums for each slice.
__global__ void segmentation_loss(const SegmentationLoss call) {
  *call.loss.as<float>() = PooledSums(call.sums, call.dice_weight).loss();
}

/// A thread takes one sum of one slice.
__global__ void segmentation_loss_grad(const SegmentationLossGrad call) {
  for (const std::int64_t i : thread_items(call.sums.shape.size())) {
    segmentation_loss_grad_element(call, i);
  }
}

/// A thread takes a pixel.
template <class T>
__global__ void predict(const Predict call) {
  for (const std::int64_t pixel : thread_items(call.logits.shape.pixels())) {
    predict_pixel<T>(call, pixel);
  }
}

}  // namespace

void enqueue(const SegmentationSums& call, Queue& queue) {
  const std::int64_t count = call.logits.shape.n * parts_per_slice(call);
  auto* parts = queue.scratch<float>(count * call.sums.shape.c);
  with_real_type(call.logits.dtype, [&]<class T>(T) {
    queue.launch_warps(segmentation_parts<T>, count, call, parts);
  });
  queue.launch_warps(segmentation_finish, call.sums.shape.size(), call, parts);
}

void enqueue(const SegmentationSumsGrad& call, Queue& queue) {
  with_real_type(call.logits.dtype, [&]<class T>(T) {
    queue.launch_threads(segmentation_sums_grad<T>, call.logits.shape.pixels(), call);
  });
}

void enqueue(const SegmentationLoss& call, Queue& queue) {
  queue.launch(segmentation_loss, {.threads = 1}, call);
}

void enqueue(const SegmentationLossGrad& call, Queue& queue) {
  queue.launch_threads(segmentation_loss_grad, call.sums.shape.size(), call);
}

void enqueue(const Predict& call, Queue& queue) {
  with_real_type(call.logits.dtype, [&]<class T>(T) {
    queue.launch_threads(predict<T>, call.logits.shape.pixels(), call);
  });
}

}  // namespace vqood::kernels::cuda
