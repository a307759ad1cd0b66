// Vector helpers for the CPU kernels. Highway includes this once for each instruction set.
#if defined(VQOOD_KERNELS_CPU_SIMD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef VQOOD_KERNELS_CPU_SIMD_INL
#undef VQOOD_KERNELS_CPU_SIMD_INL
#else
#define VQOOD_KERNELS_CPU_SIMD_INL
#endif

#include <hwy/highway.h>

#include <cstdint>

#include "kernels/calls.hpp"

// These define run(call) as the best of the compiled forms of `function` that the CPU can run.
#define VQOOD_DISPATCH(Call, function)    \
  HWY_EXPORT(function);                   \
  void run(const Call& call) {            \
    HWY_DYNAMIC_DISPATCH(function)(call); \
  }
#define VQOOD_DISPATCH_WITH_WORKSPACE(Call, function) \
  HWY_EXPORT(function);                               \
  void run(const Call& call, std::byte* workspace) {  \
    HWY_DYNAMIC_DISPATCH(function)(call, workspace);  \
  }

HWY_BEFORE_NAMESPACE();
namespace vqood::kernels::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vec = hn::Vec<Floats>;
using Halves = hn::Rebind<hwy::bfloat16_t, Floats>;

HWY_INLINE std::int64_t lanes() {
  return static_cast<std::int64_t>(hn::Lanes(Floats()));
}

HWY_INLINE Vec splat(float value) {
  return hn::Set(Floats(), value);
}

/// Unlike Max, this passes a NaN on.
HWY_INLINE Vec relu(Vec x) {
  return hn::IfThenZeroElse(hn::Lt(x, splat(0)), x);
}

/// Loads and stores a whole vector of floats, whatever type the memory holds.
struct Whole {
  HWY_INLINE Vec load(const float* from) const { return hn::LoadU(Floats(), from); }
  HWY_INLINE Vec load(const BFloat16* from) const {
    return hn::PromoteTo(Floats(),
                         hn::LoadU(Halves(), reinterpret_cast<const hwy::bfloat16_t*>(from)));
  }
  HWY_INLINE void store(Vec value, float* to) const { hn::StoreU(value, Floats(), to); }
  HWY_INLINE void store(Vec value, BFloat16* to) const {
    hn::StoreU(hn::DemoteTo(Halves(), value), Halves(), reinterpret_cast<hwy::bfloat16_t*>(to));
  }
};

/// The same for a vector's first lanes; the others load as 0.
struct Partial {
  std::size_t count;

  HWY_INLINE Vec load(const float* from) const { return hn::LoadN(Floats(), from, count); }
  HWY_INLINE Vec load(const BFloat16* from) const {
    return hn::PromoteTo(
        Floats(), hn::LoadN(Halves(), reinterpret_cast<const hwy::bfloat16_t*>(from), count));
  }
  HWY_INLINE void store(Vec value, float* to) const { hn::StoreN(value, Floats(), to, count); }
  HWY_INLINE void store(Vec value, BFloat16* to) const {
    hn::StoreN(hn::DemoteTo(Halves(), value), Halves(), reinterpret_cast<hwy::bfloat16_t*>(to),
               count);
  }
};

/// Calls body(i, memory) for each vector in [begin, end); `memory` is a Whole or, last, a Partial.
template <class Body>
HWY_INLINE void for_each_vector(std::int64_t begin, std::int64_t end, Body body) {
  std::int64_t i = begin;
  for (; i + lanes() <= end; i += lanes()) body(i, Whole{});
  if (i < end) body(i, Partial{static_cast<std::size_t>(end - i)});
}

template <class T>
class VectorEpilogue {
 public:
  explicit VectorEpilogue(const Epilogue& epilogue)
      : addend_(epilogue.addend.as<T>()), relu_(epilogue.relu) {}

  /// Finishes the vector at `offset` of the result.
  HWY_INLINE Vec operator()(Vec value, std::int64_t offset, auto memory) const {
    if (addend_) value = hn::Add(value, memory.load(addend_ + offset));
    return relu_ ? relu(value) : value;
  }

 private:
  const T* addend_;
  bool relu_;
};

}  // namespace vqood::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
