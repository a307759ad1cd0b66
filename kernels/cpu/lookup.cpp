#include <algorithm>
#include <array>

#include "kernels/cpu/kernels.hpp"
#include "kernels/cpu/parallel.hpp"
#include "kernels/geometry.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/lookup.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace vqood::kernels::cpu::HWY_NAMESPACE {
namespace {

template <class T>
void look_up_pixel(const ConvLookup& call, std::int64_t index) {
  const Lookup& lookup = call.lookup;
  const Shape& table = call.table.shape;
  const Pixel pixel = pixel_at(call.result.shape, index);
  std::array<const T*, max_lookup_taps> rows;
  int count = 0;
  for (int down = 0; down < table.h; ++down) {
    for (int across = 0; across < table.w; ++across) {
      const std::int64_t source = across_tap(lookup.geometry, !lookup.transposed,
                                             lookup.indices.shape, pixel, down, across);
      if (source == no_pixel) continue;
      const std::int64_t code = lookup.indices.as<std::int32_t>()[2 * source];
      rows[count++] = call.table.as<T>() + index_of(table, {code, down, across}) * table.c;
    }
  }
  const float* bias = call.bias.as<float>();
  const VectorEpilogue<T> epilogue(call.epilogue);
  T* result = call.result.as<T>();
  const std::int64_t first = index * table.c;
  for_each_vector(0, table.c, [&](std::int64_t channel, auto memory) {
    Vec sum = bias ? memory.load(bias + channel) : splat(0);
    for (int i = 0; i < count; ++i) sum = hn::Add(sum, memory.load(rows[i] + channel));
    memory.store(epilogue(sum, first + channel, memory), result + first + channel);
  });
}

void conv_lookup(const ConvLookup& call) {
  with_real_type(call.result.dtype, [&]<class T>(T) {
    parallel_each(call.result.shape.pixels(), 4L * call.result.shape.c,
                  [&](std::int64_t index) { look_up_pixel<T>(call, index); });
  });
}

/// One tap's rows for all codes, which stay in cache while the gradient streams past.
template <class T>
void sum_tap(const ConvLookupGrad& call, int down, int across, float* sums) {
  const Lookup& lookup = call.lookup;
  const Shape& table = call.dtable.shape;
  const std::int64_t channels = table.c;
  std::fill_n(sums, table.n * channels, 0.0F);
  const std::int32_t* indices = lookup.indices.as<std::int32_t>();
  const Shape& source = lookup.indices.shape;
  for (std::int64_t row = 0; row < std::int64_t{source.n} * source.h; ++row) {
    Pixel pixel = pixel_at(source, row * source.w);
    for (; pixel.column < source.w; ++pixel.column, indices += 2) {
      const std::int64_t index =
          across_tap(lookup.geometry, lookup.transposed, call.dresult.shape, pixel, down, across);
      if (index == no_pixel) continue;
      const T* gradient = call.dresult.as<T>() + index * channels;
      float* sum = sums + *indices * channels;
      for_each_vector(0, channels, [=](std::int64_t i, auto memory) {
        memory.store(hn::Add(memory.load(sum + i), memory.load(gradient + i)), sum + i);
      });
    }
  }
  for (std::int64_t code = 0; code < table.n; ++code) {
    T* result = call.dtable.as<T>() + index_of(table, {code, down, across}) * channels;
    for_each_vector(0, channels, [=](std::int64_t i, auto memory) {
      memory.store(memory.load(sums + code * channels + i), result + i);
    });
  }
}

void conv_lookup_grad(const ConvLookupGrad& call, std::byte* workspace) {
  const Shape& table = call.dtable.shape;
  with_real_type(call.dtable.dtype, [&]<class T>(T) {
    parallel_each(table.slice_pixels(), call.dresult.shape.size(), [&](std::int64_t tap) {
      float* sums = reinterpret_cast<float*>(workspace) + tap * table.n * table.c;
      sum_tap<T>(call, static_cast<int>(tap / table.w), static_cast<int>(tap % table.w), sums);
    });
  });
}

}  // namespace
}  // namespace vqood::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vqood::kernels::cpu {

VQOOD_DISPATCH(ConvLookup, conv_lookup)
VQOOD_DISPATCH_WITH_WORKSPACE(ConvLookupGrad, conv_lookup_grad)

std::size_t workspace_bytes(const ConvLookupGrad& call) {
  return call.dtable.shape.size() * sizeof(float);
}

}  // namespace vqood::kernels::cpu
#endif
