// Products in registers. Highway includes this once for each instruction set.
#if defined(VQOOD_KERNELS_CPU_REGISTERS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef VQOOD_KERNELS_CPU_REGISTERS_INL
#undef VQOOD_KERNELS_CPU_REGISTERS_INL
#else
#define VQOOD_KERNELS_CPU_REGISTERS_INL
#endif

#include <hwy/highway.h>

#include <array>

#include "kernels/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace vqood::kernels::cpu::HWY_NAMESPACE {

inline constexpr int width = hn::MaxLanes(Floats());

/// Calls body(i) for each i in [0, N), so that arrays indexed by it can stay in registers.
template <int N>
HWY_INLINE void unrolled(auto body) {
  HWY_UNROLL(32)
  for (int i = 0; i < N; ++i) body(i);
}

/// Each round of interleaving moves one bit from the row's number to the lane's.
HWY_INLINE void transpose(std::array<Vec, width>& rows) {
  unrolled<hwy::FloorLog2(width)>([&](int) HWY_ATTR {
    const std::array<Vec, width> before = rows;
    unrolled<width / 2>([&](int i) HWY_ATTR {
      rows[2 * i] = hn::InterleaveWholeLower(Floats(), before[i], before[i + width / 2]);
      rows[2 * i + 1] = hn::InterleaveWholeUpper(Floats(), before[i], before[i + width / 2]);
    });
  });
}

/// A word is what one lane of an operand holds: `terms` successive terms of a sum.
template <class Real>
struct Words {
  static constexpr bool native = false;
};

template <>
struct Words<float> {
  static constexpr bool native = true;
  static constexpr int terms = 1;

  static HWY_INLINE Vec pack(auto term) { return term(0); }
  static HWY_INLINE Vec multiply_add(Vec a, Vec b, Vec sum) { return hn::MulAdd(a, b, sum); }
};

#if HWY_NATIVE_DOT_BF16
template <>
struct Words<BFloat16> {
  using Tag = hn::Repartition<hwy::bfloat16_t, Floats>;
  static constexpr bool native = true;
  static constexpr int terms = 2;

  /// Rounds two vectors, and makes a word of each pair of lanes.
  static HWY_INLINE Vec pack(auto term) {
    const hn::RebindToUnsigned<Tag> bits;
    const hn::RebindToUnsigned<Floats> words;
    const auto order = hn::MulAdd(hn::Iota(words, 0), hn::Set(words, 0x10001U),
                                  hn::Set(words, unsigned{width} << 16U));
    const auto halves = hn::BitCast(bits, hn::OrderedDemote2To(Tag(), term(0), term(1)));
    return hn::BitCast(
        Floats(), hn::TableLookupLanes(halves, hn::IndicesFromVec(bits, hn::BitCast(bits, order))));
  }
  static HWY_INLINE Vec multiply_add(Vec a, Vec b, Vec sum) {
    Vec unused = splat(0);
    return hn::ReorderWidenMulAccumulate(Floats(), hn::BitCast(Tag(), a), hn::BitCast(Tag(), b),
                                         sum, unused);
  }
};
#endif

}  // namespace vqood::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
