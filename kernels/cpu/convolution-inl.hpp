// What the CPU's own convolutions share. Highway includes this once for each instruction set.
#if defined(VQOOD_KERNELS_CPU_CONVOLUTION_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef VQOOD_KERNELS_CPU_CONVOLUTION_INL
#undef VQOOD_KERNELS_CPU_CONVOLUTION_INL
#else
#define VQOOD_KERNELS_CPU_CONVOLUTION_INL
#endif

#include <hwy/highway.h>

#include <array>
#include <cstdint>
#include <optional>

#include "kernels/cpu/convolution.hpp"
#include "kernels/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace vqood::kernels::cpu::HWY_NAMESPACE {

inline constexpr int width = hn::MaxLanes(Floats());
/// A panel is the columns of a product that are worked on at once.
inline constexpr int panel_width = 2 * width;
inline constexpr int line_words = 16;

/// Words from one thread's memory to the next's. Without a gap, a core's prefetcher runs on into
/// lines that its neighbour is writing, which costs a layer with few channels up to a fifth.
constexpr std::int64_t worker_pitch(std::int64_t words) {
  constexpr std::int64_t page_words = 1024;
  return (hwy::DivCeil(words, page_words) + 4) * page_words;
}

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

/// Some rows of a panel's first `Vectors` vectors. In memory, rows lie a panel's width apart.
template <class Real, int Rows, int Vectors>
class Sums {
 public:
  HWY_INLINE Sums() {
    unrolled<size>([&](int i) HWY_ATTR { sums_[i] = splat(0); });
  }

  HWY_INLINE void load(const float* from) {
    unrolled<size>([&](int i) HWY_ATTR { sums_[i] = Whole().load(from + offset(i)); });
  }

  HWY_INLINE void store(float* to) const {
    unrolled<size>([&](int i) HWY_ATTR { Whole().store(sums_[i], to + offset(i)); });
  }

  /// Adds the outer product of a column of words, `pitch` apart, and a row of them.
  HWY_INLINE void add(const float* column, std::int64_t pitch, const float* row) {
    unrolled<size>([&](int i) HWY_ATTR {
      sums_[i] = Words<Real>::multiply_add(splat(column[i / Vectors * pitch]),
                                           Whole().load(row + i % Vectors * width), sums_[i]);
    });
  }

 private:
  static constexpr int size = Rows * Vectors;
  static constexpr int offset(int i) { return i / Vectors * panel_width + i % Vectors * width; }

  std::array<Vec, size> sums_;
};

/// A 3x3 filter at stride 1, or a 4x4 at stride 2. That is a 2x2 filter on each of four phases, a
/// phase being every other row and column.
template <int Stride>
struct Form {
  static constexpr int stride = Stride;
  static constexpr int phases = Stride * Stride;
  static constexpr int taps = Stride == 1 ? 3 : 2;  ///< Of one phase, along one axis.
  static constexpr int size = taps * Stride;        ///< Of the whole filter.
  static constexpr int outputs = 5 - taps;          ///< Of one tile, along one axis.

  /// The place in the whole filter of a phase's tap.
  static constexpr int tap(int phase, int i, int j) {
    return (phase / Stride + Stride * i) * size + phase % Stride + Stride * j;
  }
};

/// Prepares a Kernel<Real, Form> made from `arguments`, unless this target lacks the type.
template <template <class, class> class Kernel>
std::optional<PreparedCall> prepare_form(DType dtype, int stride, const auto&... arguments) {
  return with_real_type(dtype, [&]<class Real>(Real) -> std::optional<PreparedCall> {
    if constexpr (Words<Real>::native) {
      const auto prepared = [](const auto& kernel) {
        return PreparedCall{kernel.workspace_bytes(), kernel};
      };
      return stride == 1 ? prepared(Kernel<Real, Form<1>>(arguments...))
                         : prepared(Kernel<Real, Form<2>>(arguments...));
    } else {
      return std::nullopt;
    }
  });
}

}  // namespace vqood::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
