// The codebook search's work in registers. Highway includes this once for each instruction set.
#if defined(VQOOD_KERNELS_CPU_NEAREST_CODES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef VQOOD_KERNELS_CPU_NEAREST_CODES_INL
#undef VQOOD_KERNELS_CPU_NEAREST_CODES_INL
#else
#define VQOOD_KERNELS_CPU_NEAREST_CODES_INL
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <limits>
#include <type_traits>

#include "kernels/cpu/registers-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace vqood::kernels::cpu::HWY_NAMESPACE {

using Ints = hn::RebindToSigned<Floats>;

// A tile's scores fill three quarters of the registers; its operands take the rest.
inline constexpr std::int64_t block_vectors = width == 16 ? 4 : 2;
inline constexpr std::int64_t tile_codes = 6;
inline constexpr std::int64_t tile_size = block_vectors * tile_codes;
inline constexpr float infinity = std::numeric_limits<float>::infinity();

/// Operands as f32, one to a lane. Latents are centred as they are loaded.
struct Singles : Words<float> {
  using Element = float;
  static constexpr bool centres_latents = true;

  static HWY_INLINE Vec round(Vec x) { return x; }
  template <class Real>
  static HWY_INLINE Vec load(const Real* z, const float* mean, std::size_t count) {
    return hn::Sub(Partial{count}.load(z), Partial{count}.load(mean));
  }
};

#if HWY_NATIVE_DOT_BF16
/// Operands as bf16, two to a lane. Centring would round the latents again, so m . c goes into the
/// code's offset; the products are exact, and their sum has 16 bits to spare.
struct Pairs : Words<BFloat16> {
  using Element = BFloat16;
  static constexpr bool centres_latents = false;

  static HWY_INLINE Vec round(Vec x) { return hn::PromoteTo(Floats(), hn::DemoteTo(Halves(), x)); }
  static HWY_INLINE Vec load(const BFloat16* z, const float* /*mean*/, std::size_t count) {
    return hn::BitCast(Floats(),
                       hn::LoadN(Tag(), reinterpret_cast<const hwy::bfloat16_t*>(z), count));
  }
};
template <class Real>
using OperandsFor = std::conditional_t<std::is_same_v<Real, BFloat16>, Pairs, Singles>;
#else
template <class Real>
using OperandsFor = Singles;
#endif

/// The two least scores that each lane has been offered. An earlier code keeps its place on a tie,
/// and a NaN never takes one.
struct BestTwo {
  Vec first_score;
  Vec second_score;
  hn::Vec<Ints> first;
  hn::Vec<Ints> second;

  /// A lane that meets no finite score is left with valid codes all the same.
  static HWY_INLINE BestTwo among(int codes) {
    return {splat(infinity), splat(infinity), hn::Zero(Ints()), hn::Set(Ints(), codes > 1 ? 1 : 0)};
  }

  HWY_INLINE void offer(Vec score, hn::Vec<Ints> code) {
    const auto beats_first = hn::Lt(score, first_score);
    const auto beats_second = hn::Lt(score, second_score);
    second = hn::IfThenElse(hn::RebindMask(Ints(), beats_second), code, second);
    second = hn::IfThenElse(hn::RebindMask(Ints(), beats_first), first, second);
    first = hn::IfThenElse(hn::RebindMask(Ints(), beats_first), code, first);
    second_score = hn::IfThenElse(beats_second, score, second_score);
    second_score = hn::IfThenElse(beats_first, first_score, second_score);
    first_score = hn::IfThenElse(beats_first, score, first_score);
  }
};

}  // namespace vqood::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
