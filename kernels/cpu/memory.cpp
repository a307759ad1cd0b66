// Addressing a memory. Few of a pixel's items pass the threshold: vector code takes the softmax and
// finds those, and the rest of the work is done on them alone.

#include <algorithm>
#include <array>
#include <span>

#include "kernels/cpu/items.hpp"
#include "kernels/cpu/kernels.hpp"
#include "kernels/cpu/parallel.hpp"
#include "kernels/memory_math.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/memory.cpp"
#include <hwy/foreach_target.h>

// These come after foreach_target.h, which includes this file once for each instruction set.
#include <hwy/contrib/math/math-inl.h>

#include "kernels/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace vqood::kernels::cpu::HWY_NAMESPACE {
namespace {

/// With room for a whole vector past the last item.
template <class T>
using Row = std::array<T, max_memory_items + hn::MaxLanes(Floats())>;

/// Fills `row` with exp(score - the greatest score), and returns its sum.
template <class T>
float exponentials(const T* scores, int count, float* row) {
  constexpr float no_score = -1e30F;
  const Whole whole;
  for_each_vector(0, count, [&](std::int64_t i, auto memory) {
    whole.store(memory.load(scores + i), row + i);
  });
  whole.store(splat(no_score), row + count);
  Vec greatest = splat(no_score);
  for (std::int64_t i = 0; i < count; i += lanes())
    greatest = hn::Max(greatest, whole.load(row + i));
  greatest = hn::MaxOfLanes(Floats(), greatest);
  Vec sum = splat(0);
  for (std::int64_t i = 0; i < count; i += lanes()) {
    const Vec gap = hn::Sub(whole.load(row + i), greatest);
    // Exp would drop a NaN.
    const Vec power = hn::IfThenElse(hn::IsNaN(gap), gap, hn::Exp(Floats(), gap));
    whole.store(power, row + i);
    sum = hn::Add(sum, power);
  }
  return hn::ReduceSum(Floats(), sum);
}

/// The items whose value is above `limit`, or where either is NaN. `found` holds them.
template <class T>
Items<std::span<const int>> items_above(const T* values, int count, float limit, Row<int>& found) {
  const hn::RebindToSigned<Floats> ints;
  std::size_t size = 0;
  for_each_vector(0, count, [&](std::int64_t i, auto memory) {
    const auto above = hn::AndNot(hn::Le(memory.load(values + i), splat(limit)),
                                  hn::FirstN(Floats(), std::min(count - i, lanes())));
    size += hn::CompressStore(hn::Iota(ints, i), hn::RebindMask(ints, above), ints, &found[size]);
  });
  return {{found.data(), size}};
}

void address(const Address& call) {
  const int count = call.scores.shape.c;
  with_real_type(call.scores.dtype, [&]<class T>(T) {
    parallel_each(call.scores.shape.pixels(), 4L * count, [&](std::int64_t pixel) {
      Row<float> row;
      Row<int> found;
      const float total = exponentials(call.scores.as<T>() + pixel * count, count, row.data());
      const auto items = items_above(row.data(), count, call.threshold * total, found);
      std::fill_n(call.weights.as<T>() + pixel * count, count, T(0.0F));
      call.entropy.as<float>()[pixel] =
          address_pixel<T>(call, pixel, items, [&](int item) { return row[item] / total; });
    });
  });
}

void address_grad(const AddressGrad& call) {
  const int count = call.weights.shape.c;
  with_real_type(call.weights.dtype, [&]<class T>(T) {
    parallel_each(call.weights.shape.pixels(), 2L * count, [&](std::int64_t pixel) {
      Row<int> found;
      const auto items = items_above(call.weights.as<T>() + pixel * count, count, 0, found);
      std::fill_n(call.dscores.as<T>() + pixel * count, count, T(0.0F));
      address_grad_pixel<T>(call, pixel, items);
    });
  });
}

}  // namespace
}  // namespace vqood::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vqood::kernels::cpu {

VQOOD_DISPATCH(Address, address)
VQOOD_DISPATCH(AddressGrad, address_grad)

}  // namespace vqood::kernels::cpu
#endif
