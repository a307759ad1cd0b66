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
#include "kernels/cpu/registers-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace vqood::kernels::cpu::HWY_NAMESPACE {

/// A panel is the columns of a product that are worked on at once.
inline constexpr int panel_width = 2 * width;
inline constexpr int line_words = 16;

/// Words from one thread's memory to the next's. Without a gap, a core's prefetcher runs on into
/// lines that its neighbour is writing, which costs a layer with few channels up to a fifth.
constexpr std::int64_t worker_pitch(std::int64_t words) {
  constexpr std::int64_t page_words = 1024;
  return (hwy::DivCeil(words, page_words) + 4) * page_words;
}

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
