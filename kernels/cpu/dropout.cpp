#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/cpu/kernels.hpp"
#include "kernels/cpu/parallel.hpp"
#include "kernels/dropout_math.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/dropout.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace vqood::kernels::cpu::HWY_NAMESPACE {
namespace {

/// The mask is made for this many elements at a time, in a loop that the compiler vectorises.
constexpr std::int64_t part_size = 1024;

template <class T>
void drop_part(const Dropout& call, int slice, std::int64_t first) {
  const SliceMask mask(call, slice);
  std::array<float, part_size> factors;
#pragma omp simd
  for (int i = 0; i < part_size; ++i)
    factors[i] = mask.factor(static_cast<std::uint32_t>(first) + i);

  const std::int64_t size = call.x.shape.slice_size();
  const T* x = call.x.as<T>() + slice * size + first;
  T* y = call.y.as<T>() + slice * size + first;
  for_each_vector(0, std::min(part_size, size - first), [&](std::int64_t i, auto memory) {
    memory.store(hn::Mul(memory.load(x + i), memory.load(factors.data() + i)), y + i);
  });
}

void dropout(const Dropout& call) {
  const std::int64_t parts = (call.x.shape.slice_size() - 1) / part_size + 1;
  with_real_type(call.x.dtype, [&]<class T>(T) {
    parallel_each(call.x.shape.n * parts, 2 * part_size, [&](std::int64_t i) {
      drop_part<T>(call, static_cast<int>(i / parts), i % parts * part_size);
    });
  });
}

}  // namespace
}  // namespace vqood::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vqood::kernels::cpu {

VQOOD_DISPATCH(Dropout, dropout)

void run(const Repeat& call) {
  const std::size_t bytes = call.x.bytes() / call.x.shape.n;
  const int copies = call.y.shape.n / call.x.shape.n;
  parallel_each(call.y.shape.n, call.x.shape.slice_size(), [&](std::int64_t slice) {
    std::memcpy(call.y.as<std::byte>() + slice * bytes,
                call.x.as<std::byte>() + slice / copies * bytes, bytes);
  });
}

}  // namespace vqood::kernels::cpu
#endif
