#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/cpu/kernels.hpp"
#include "kernels/cpu/parallel.hpp"
#include "kernels/scalar_math.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/feature_distance.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace vqood::kernels::cpu::HWY_NAMESPACE {
namespace {

/// Each slice of each block is cut into this many bands of rows. One band is a thread's task.
constexpr std::int64_t bands = 8;

/// Calls body(task, slice, block, first pixel, end pixel) for all bands of all blocks at once.
template <class Body>
void for_each_band(const FeatureBlocks& operands, Body body) {
  const Shape& first = operands.blocks[0].features.shape;
  const std::int64_t tasks = std::int64_t{first.n} * operands.count * bands;
  parallel_each(tasks, first.size() / tasks + 1, [&](std::int64_t task) {
    const std::int64_t band = task % bands;
    const std::int64_t block = task / bands % operands.count;
    const std::int64_t slice = task / bands / operands.count;
    const Shape& shape = operands.blocks[block].features.shape;
    const auto start = [&](std::int64_t i) {
      return (slice * shape.h + shape.h * i / bands) * shape.w;
    };
    body(task, slice, block, start(band), start(band + 1));
  });
}

/// Calls body(inside, begin, end) with the elements of each run of pixels inside or outside the
/// mask. A run is contiguous in memory, so it fills whole vectors however few the channels.
template <class Body>
void for_each_run(const FeatureBlock& block, std::int64_t pixel, std::int64_t end, Body body) {
  const std::int64_t width = block.features.shape.w;
  const float* mask = block.mask.as<float>();
  const int channels = block.features.shape.c;
  while (pixel < end) {
    const std::int64_t first = pixel;
    // Ending with the row keeps a sum of floats short, and the same in any window.
    const std::int64_t limit = (first / width + 1) * width;
    const bool inside = mask[first] != 0;
    while (pixel < limit && (mask[pixel] != 0) == inside) ++pixel;
    body(inside, first * channels, pixel * channels);
  }
}

template <class T>
double squared_distance(const FeatureBlock& block, std::int64_t first_pixel,
                        std::int64_t end_pixel) {
  const T* reference = block.reference.as<T>();
  const T* features = block.features.as<T>();
  double total = 0;
  for_each_run(block, first_pixel, end_pixel, [&](bool inside, auto begin, auto end) {
    if (!inside) return;
    Vec sum = splat(0);
    for_each_vector(begin, end, [&](std::int64_t i, auto memory) {
      const Vec difference = hn::Sub(memory.load(features + i), memory.load(reference + i));
      sum = hn::MulAdd(difference, difference, sum);
    });
    total += hn::ReduceSum(Floats(), sum);
  });
  return total;
}

void feature_distance(const FeatureDistance& call, std::byte* workspace) {
  auto* squares = reinterpret_cast<double*>(workspace);
  for_each_band(call.operands, [&](auto task, auto, auto index, auto begin, auto end) {
    const FeatureBlock& block = call.operands.blocks[index];
    squares[task] = with_real_type(
        block.features.dtype, [&]<class T>(T) { return squared_distance<T>(block, begin, end); });
  });
  auto* norms = call.norms.as<float>();
  for (std::int64_t i = 0; i < call.norms.shape.size(); ++i) {
    const double* parts = squares + i * bands;
    norms[i] = static_cast<float>(std::sqrt(std::accumulate(parts, parts + bands, 0.0)));
  }
  for (std::int64_t slice = 0; slice < call.total.shape.n; ++slice) {
    const float* parts = norms + slice * call.operands.count;
    call.total.as<float>()[slice] = std::accumulate(parts, parts + call.operands.count, 0.0F);
  }
}

template <class T>
void scaled_difference(const FeatureBlock& block, float scale, T* result, std::int64_t first_pixel,
                       std::int64_t end_pixel) {
  const T* reference = block.reference.as<T>();
  const T* features = block.features.as<T>();
  for_each_run(block, first_pixel, end_pixel, [&](bool inside, auto begin, auto end) {
    if (!inside) {
      std::fill(result + begin, result + end, T(0.0F));
      return;
    }
    for_each_vector(begin, end, [&](std::int64_t i, auto memory) {
      const Vec difference = hn::Sub(memory.load(features + i), memory.load(reference + i));
      memory.store(hn::Mul(splat(scale), difference), result + i);
    });
  });
}

void feature_distance_grad(const FeatureDistanceGrad& call) {
  for_each_band(call.operands, [&](auto task, auto slice, auto index, auto begin, auto end) {
    const float scale =
        over_norm(call.dtotal.as<float>()[slice], call.norms.as<float>()[task / bands]);
    const View& result = call.dfeatures[index];
    with_real_type(result.dtype, [&]<class T>(T) {
      scaled_difference(call.operands.blocks[index], scale, result.as<T>(), begin, end);
    });
  });
}

}  // namespace
}  // namespace vqood::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vqood::kernels::cpu {

VQOOD_DISPATCH_WITH_WORKSPACE(FeatureDistance, feature_distance)
VQOOD_DISPATCH(FeatureDistanceGrad, feature_distance_grad)

std::size_t workspace_bytes(const FeatureDistance& call) {
  return call.norms.shape.size() * HWY_NAMESPACE::bands * sizeof(double);
}

}  // namespace vqood::kernels::cpu
#endif
