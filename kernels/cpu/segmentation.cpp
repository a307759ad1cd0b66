#include <algorithm>
#include <array>

#include "kernels/cpu/kernels.hpp"
#include "kernels/cpu/parallel.hpp"
#include "kernels/segmentation_math.hpp"

namespace vqood::kernels::cpu {

namespace {

/// An exponential costs about as much as touching this many numbers.
constexpr std::int64_t logit_cost = 32;
/// Each slice is summed in this many parts, so that a batch of one still has work for all threads.
constexpr std::int64_t slice_parts = 16;

template <class T>
void sum_part(const SegmentationSums& call, std::int64_t part, double* result) {
  const std::int64_t pixels = call.logits.shape.slice_pixels();
  std::array<double, segmentation_sum_count(max_classes)> sums{};
  for (std::int64_t pixel = pixels * part / slice_parts; pixel < pixels * (part + 1) / slice_parts;
       ++pixel) {
    const int truth = call.target.as<std::int32_t>()[pixel];
    if (truth < 0) continue;
    const PixelSoftmax<T> softmax(call.logits, pixel);
    for (int label = 0; label < softmax.classes(); ++label) {
      const SumPair terms = segmentation_terms(softmax, truth, label);
      sums[overlap_sum(label)] += terms.first;
      sums[mass_sum(label)] += terms.second;
    }
  }
  std::copy_n(sums.begin(), call.sums.shape.c, result);
}

}  // namespace

std::size_t workspace_bytes(const SegmentationSums& call) {
  return call.sums.shape.size() * slice_parts * sizeof(double);
}

void run(const SegmentationSums& call, std::byte* workspace) {
  auto* parts = reinterpret_cast<double*>(workspace);
  const std::int64_t part_count = call.sums.shape.n * slice_parts;
  const std::int64_t width = call.sums.shape.c;
  parallel_each(part_count, logit_cost * call.logits.shape.size() / part_count, [&](auto part) {
    with_real_type(call.logits.dtype,
                   [&]<class T>(T) { sum_part<T>(call, part, parts + part * width); });
  });
  for (std::int64_t i = 0; i < call.sums.shape.size(); ++i) {
    const double* column = parts + i / width * slice_parts * width + i % width;
    double sum = 0;
    for (std::int64_t part = 0; part < slice_parts; ++part) sum += column[part * width];
    call.sums.as<float>()[i] = static_cast<float>(sum);
  }
}

void run(const SegmentationSumsGrad& call) {
  with_real_type(call.logits.dtype, [&]<class T>(T) {
    parallel_each(call.logits.shape.pixels(), logit_cost * call.logits.shape.c,
                  [&](std::int64_t pixel) { segmentation_sums_grad_pixel<T>(call, pixel); });
  });
}

void run(const SegmentationLoss& call) {
  *call.loss.as<float>() = PooledSums(call.sums, call.dice_weight).loss();
}

void run(const SegmentationLossGrad& call) {
  for (std::int64_t i = 0; i < call.dsums.shape.size(); ++i) {
    segmentation_loss_grad_element(call, i);
  }
}

void run(const Predict& call) {
  with_real_type(call.logits.dtype, [&]<class T>(T) {
    parallel_each(call.logits.shape.pixels(), logit_cost * call.logits.shape.c,
                  [&](std::int64_t pixel) { predict_pixel<T>(call, pixel); });
  });
}

}  // namespace vqood::kernels::cpu
