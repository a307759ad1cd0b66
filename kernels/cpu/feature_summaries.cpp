#include <algorithm>
#include <cmath>

#include "kernels/cpu/kernels.hpp"
#include "kernels/cpu/parallel.hpp"
#include "kernels/geometry.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/feature_summaries.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace vqood::kernels::cpu::HWY_NAMESPACE {
namespace {

template <class T>
float distance_at(const FeatureBlock& block, std::int64_t pixel) {
  const int channels = block.features.shape.c;
  Vec sum = splat(0);
  for_each_vector(pixel * channels, (pixel + 1) * channels, [&](std::int64_t i, auto memory) {
    const Vec difference =
        hn::Sub(memory.load(block.features.as<T>() + i), memory.load(block.reference.as<T>() + i));
    sum = hn::MulAdd(difference, difference, sum);
  });
  return std::sqrt(hn::ReduceSum(Floats(), sum));
}

void pixel_distance(const PixelDistance& call) {
  const Shape& shape = call.block.features.shape;
  with_real_type(call.block.features.dtype, [&]<class T>(T) {
    parallel_each(std::int64_t{shape.n} * shape.h, std::int64_t{shape.w} * shape.c, [&](auto row) {
      const Pixel start = pixel_at(shape, row * shape.w);
      for (int column = 0; column < shape.w; ++column) {
        const std::int64_t pixel = row * shape.w + column;
        const bool wanted = touches_mask(call.block.mask, {start.slice, start.row, column});
        call.distances.as<float>()[pixel] = wanted ? distance_at<T>(call.block, pixel) : 0;
      }
    });
  });
}

template <class T>
void add_up_band(const MaskedMoments& call, std::int64_t band) {
  const int channels = call.x.shape.c;
  const auto [first, end] = pixels_of_band(call.x.shape, call.sums.shape.h, band);
  for_each_vector(0, channels, [&, first = first, end = end](std::int64_t channel, auto memory) {
    Vec sum = splat(0);
    Vec squares = splat(0);
    for (std::int64_t pixel = first; pixel < end; ++pixel) {
      if (call.mask.as<float>()[pixel] == 0) continue;
      const Vec value = memory.load(call.x.as<T>() + pixel * channels + channel);
      sum = hn::Add(sum, value);
      squares = hn::MulAdd(value, value, squares);
    }
    memory.store(sum, call.sums.as<float>() + band * channels + channel);
    memory.store(squares, call.squares.as<float>() + band * channels + channel);
  });
}

void masked_moments(const MaskedMoments& call) {
  const std::int64_t bands = call.sums.shape.pixels();
  with_real_type(call.x.dtype, [&]<class T>(T) {
    parallel_each(bands, call.x.shape.size() / bands + 1,
                  [&](std::int64_t band) { add_up_band<T>(call, band); });
  });
}

}  // namespace
}  // namespace vqood::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vqood::kernels::cpu {

VQOOD_DISPATCH(PixelDistance, pixel_distance)
VQOOD_DISPATCH(MaskedMoments, masked_moments)

}  // namespace vqood::kernels::cpu
#endif
