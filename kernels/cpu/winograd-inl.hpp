// What the Winograd convolutions share. Highway includes this once for each instruction set.
//
// Along one axis, 4 inputs d and a filter g of 3 or 2 taps give 2 or 3 outputs y, and
//
//   y = collect(halve(mix(d) evaluate(g))),   dg = collect(halve(mix(d) evaluate(dy))).
//
// Along both axes a tile has 16 such products, each summed over channels or over tiles: 16 matrix
// products, called planes. A 4x4 filter at stride 2 is a 2x2 filter on each of four phases, a phase
// being every other row and column.
#if defined(VQOOD_KERNELS_CPU_WINOGRAD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef VQOOD_KERNELS_CPU_WINOGRAD_INL
#undef VQOOD_KERNELS_CPU_WINOGRAD_INL
#else
#define VQOOD_KERNELS_CPU_WINOGRAD_INL
#endif

#include <hwy/highway.h>

#include <array>
#include <cstdint>
#include <optional>

#include "kernels/cpu/convolution.hpp"
#include "kernels/cpu/product-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace vqood::kernels::cpu::HWY_NAMESPACE {

inline constexpr int planes = 16;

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
      const auto prepared = [](auto kernel) {
        return PreparedCall{kernel.workspace_bytes(), kernel};
      };
      return stride == 1 ? prepared(Kernel<Real, Form<1>>(arguments...))
                         : prepared(Kernel<Real, Form<2>>(arguments...));
    } else {
      return std::nullopt;
    }
  });
}

template <std::size_t N>
using Line = std::array<Vec, N>;

HWY_INLINE Line<4> mix(const Line<4>& d) {
  return {hn::Sub(d[0], d[2]), hn::Add(d[1], d[2]), hn::Sub(d[2], d[1]), hn::Sub(d[3], d[1])};
}

/// A polynomial's values at 0, 1, -1 and infinity.
template <std::size_t N>
HWY_INLINE Line<4> evaluate(const Line<N>& g) {
  const Vec even = N == 3 ? hn::Add(g[0], g[N - 1]) : g[0];
  return {g[0], hn::Add(even, g[1]), hn::Sub(even, g[1]), g[N - 1]};
}

/// The transpose of `evaluate`.
template <std::size_t N>
HWY_INLINE Line<N> collect(const Line<4>& m) {
  const Vec even = hn::Add(m[1], m[2]);
  Line<N> y;
  y[0] = hn::Add(even, m[0]);
  y[1] = hn::Sub(m[1], m[2]);
  y[N - 1] = hn::Add(N == 3 ? even : y[1], m[3]);
  return y;
}

HWY_INLINE Line<4> halve(const Line<4>& m) {
  return {m[0], hn::Mul(m[1], splat(0.5F)), hn::Mul(m[2], splat(0.5F)), m[3]};
}

/// Applies `along` to the rows, then the columns, of the N x N values load(i, j).
template <std::size_t N>
HWY_INLINE auto transform(auto along, auto load) {
  using Transformed = decltype(along(Line<N>()));
  constexpr std::size_t m = std::tuple_size_v<Transformed>;
  std::array<Transformed, N> rows;
  Line<N> line;
  unrolled<N>([&](int i) HWY_ATTR {
    unrolled<N>([&](int j) HWY_ATTR { line[j] = load(i, j); });
    rows[i] = along(line);
  });
  Line<m * m> square;
  unrolled<m>([&](int j) HWY_ATTR {
    unrolled<N>([&](int i) HWY_ATTR { line[i] = rows[i][j]; });
    const Transformed column = along(line);
    unrolled<m>([&](int i) HWY_ATTR { square[i * m + j] = column[i]; });
  });
  return square;
}

/// Words from one plane to the next: an odd number of cache lines, so that the planes do not
/// compete for the same sets.
constexpr std::int64_t plane_pitch(std::int64_t words) {
  return (hwy::DivCeil(words, line_words) | 1) * line_words;
}

/// Stores a vector of words in each plane, from one transformed square for each of a word's terms.
template <class Real>
HWY_INLINE void store_planes(const auto& squares, float* to, std::int64_t pitch) {
  unrolled<planes>([&](int p) HWY_ATTR {
    Whole().store(Words<Real>::pack([&](int t) HWY_ATTR { return squares[t][p]; }), to + p * pitch);
  });
}

struct Tile {
  int slice;
  int row;
  int column;
};

/// The tiles of a batch, in row-major order.
struct Tiling {
  int rows;
  int columns;
  std::int64_t count;

  /// Each tile covers `span` x `span` pixels of `shape`.
  Tiling(Shape shape, int span)
      : rows(hwy::DivCeil(shape.h, span)),
        columns(hwy::DivCeil(shape.w, span)),
        count(std::int64_t{shape.n} * rows * columns) {}

  [[nodiscard]] Tile at(std::int64_t index) const {
    return {static_cast<int>(index / columns / rows), static_cast<int>(index / columns % rows),
            static_cast<int>(index % columns)};
  }

  [[nodiscard]] HWY_INLINE Tile after(Tile tile) const {
    if (tile.column + 1 < columns) return {tile.slice, tile.row, tile.column + 1};
    return tile.row + 1 < rows ? Tile{tile.slice, tile.row + 1, 0} : Tile{tile.slice + 1, 0, 0};
  }
};

/// The N x N pixels of a tensor that a tile reads or writes. They lie `step` apart, from `shift`
/// past the corner of the tile's phase. A tile past the batch's end has none inside the tensor.
template <class Form, int N>
class Patch {
 public:
  HWY_INLINE Patch(Shape shape, Tile tile, int step, int phase, int shift)
      : top_(tile.row * Form::outputs * step + phase / Form::stride + shift),
        left_(tile.column * Form::outputs * step + phase % Form::stride + shift),
        step_(step),
        height_(tile.slice < shape.n ? shape.h : 0),
        width_(shape.w),
        right_(std::int64_t{step} * shape.c),
        down_(right_ * shape.w),
        corner_(((std::int64_t{tile.slice} * shape.h + top_) * shape.w + left_) * shape.c) {}

  [[nodiscard]] HWY_INLINE bool has(int i, int j) const {
    return static_cast<unsigned>(top_ + i * step_) < height_ &&
           static_cast<unsigned>(left_ + j * step_) < width_;
  }
  [[nodiscard]] HWY_INLINE bool whole() const { return has(0, 0) && has(N - 1, N - 1); }
  [[nodiscard]] HWY_INLINE std::int64_t offset(int i, int j) const {
    return corner_ + i * down_ + j * right_;
  }

  /// Transforms a vector of channels, with zeros for the pixels outside unless `all_inside`.
  HWY_INLINE Line<planes> read(const auto* channels, auto along, auto all_inside) const {
    return transform<N>(along, [&](int i, int j) HWY_ATTR {
      return all_inside || has(i, j) ? Whole().load(channels + offset(i, j)) : splat(0);
    });
  }

 private:
  int top_;
  int left_;
  int step_;
  unsigned height_;
  unsigned width_;
  std::int64_t right_;
  std::int64_t down_;
  std::int64_t corner_;
};

/// Calls body(condition) with the condition as a constant, so that each case has its own code.
HWY_INLINE void specialized(bool condition, auto body) {
  condition ? body(std::true_type()) : body(std::false_type());
}

}  // namespace vqood::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
