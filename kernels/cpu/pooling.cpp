#include <array>

#include "kernels/cpu/kernels.hpp"
#include "kernels/cpu/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/pooling.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace vqood::kernels::cpu::HWY_NAMESPACE {
namespace {

/// Calls body(window, pooled, memory) for each vector of channels of each pooled pixel, with the
/// offsets of the window's four pixels in x, in row-major order, and the offset in the result.
template <class Body>
void for_each_window(const Shape& x, Body body) {
  const std::int64_t channels = x.c;
  const std::int64_t row = x.w * channels;
  parallel_for(std::int64_t{x.n} * x.h / 2, 2 * row, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t pair = begin; pair < end; ++pair) {
      for (std::int64_t column = 0; column < row; column += 2 * channels) {
        for_each_vector(0, channels, [&](std::int64_t channel, auto memory) {
          const std::int64_t first = 2 * pair * row + column + channel;
          body(std::array{first, first + channels, first + row, first + row + channels},
               (pair * row + column) / 2 + channel, memory);
        });
      }
    }
  });
}

/// Unlike Max, this passes a NaN on.
HWY_INLINE Vec greater(Vec a, Vec b) {
  return hn::IfThenElse(hn::Or(hn::Gt(b, a), hn::IsNaN(b)), b, a);
}

template <class T>
HWY_INLINE Vec window_max(const T* x, const std::array<std::int64_t, 4>& window, auto memory) {
  return greater(greater(memory.load(x + window[0]), memory.load(x + window[1])),
                 greater(memory.load(x + window[2]), memory.load(x + window[3])));
}

void max_pool(const MaxPool& call) {
  with_real_type(call.x.dtype, [&]<class T>(T) {
    for_each_window(call.x.shape, [x = call.x.as<T>(), y = call.y.as<T>()](
                                      const auto& window, std::int64_t pooled, auto memory) {
      memory.store(window_max(x, window, memory), y + pooled);
    });
  });
}

void max_pool_grad(const MaxPoolGrad& call) {
  with_real_type(call.x.dtype, [&]<class T>(T) {
    for_each_window(call.x.shape, [x = call.x.as<T>(), dy = call.dy.as<T>(), dx = call.dx.as<T>()](
                                      const auto& window, std::int64_t pooled, auto memory) {
      const Vec greatest = window_max(x, window, memory);
      Vec unclaimed = memory.load(dy + pooled);
      for (const std::int64_t offset : window) {
        const Vec value = memory.load(x + offset);
        const auto wins = hn::Or(hn::Eq(value, greatest), hn::IsNaN(value));
        memory.store(hn::IfThenElseZero(wins, unclaimed), dx + offset);
        unclaimed = hn::IfThenZeroElse(wins, unclaimed);
      }
    });
  });
}

}  // namespace
}  // namespace vqood::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vqood::kernels::cpu {

VQOOD_DISPATCH(MaxPool, max_pool)
VQOOD_DISPATCH(MaxPoolGrad, max_pool_grad)

}  // namespace vqood::kernels::cpu
#endif
