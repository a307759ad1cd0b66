// What the Winograd convolutions share. Highway includes this once for each instruction set.
//
// Along one axis, 4 inputs d and a filter g of 3 or 2 taps give 2 or 3 outputs y, and
//
//   y = collect(halve(mix(d) evaluate(g))),   dg = collect(halve(mix(d) evaluate(dy))).
//
// Along both axes a tile has 16 such products, each summed over channels or over tiles: 16 matrix
// products, called planes.
#if defined(VQOOD_KERNELS_CPU_WINOGRAD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef VQOOD_KERNELS_CPU_WINOGRAD_INL
#undef VQOOD_KERNELS_CPU_WINOGRAD_INL
#else
#define VQOOD_KERNELS_CPU_WINOGRAD_INL
#endif

#include <hwy/highway.h>

#include <array>
#include <cstdint>

#include "kernels/cpu/convolution-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace vqood::kernels::cpu::HWY_NAMESPACE {

inline constexpr int planes = 16;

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

/// Hides where a pointer came from. GCC would otherwise set up 32 running addresses for each tile,
/// which takes longer than transforming it.
template <class T>
HWY_INLINE T* opaque(T* pointer) {
  asm("" : "+r"(pointer));
  return pointer;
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
    const unsigned row = top_ + i * step_;  // One before the first wraps round.
    const unsigned column = left_ + j * step_;
    return row < height_ && column < width_;
  }
  [[nodiscard]] HWY_INLINE bool whole() const { return has(0, 0) && has(N - 1, N - 1); }
  [[nodiscard]] HWY_INLINE std::int64_t offset(int i, int j) const {
    return corner_ + i * down_ + j * right_;
  }

  /// Transforms a vector of channels, with zeros for the pixels outside unless `all_inside`.
  HWY_INLINE Line<planes> read(const auto* channels, auto along, auto all_inside) const {
    const auto* corner = opaque(channels + corner_);
    return transform<N>(along, [&](int i, int j) HWY_ATTR {
      return all_inside || has(i, j) ? Whole().load(corner + (i * down_ + j * right_)) : splat(0);
    });
  }

  /// Asks the cache for `count` channels of the pixels that no earlier tile has covered.
  template <class Real>
  HWY_INLINE void prefetch(const Real* channels, int count) const {
    constexpr int n = Form::outputs;
    for (int c = 0; c < count; c += line_words * sizeof(float) / sizeof(Real)) {
      unrolled<n * n>([&](int i) HWY_ATTR {
        __builtin_prefetch(channels + offset(N - n + i / n, N - n + i % n) + c, 0, 2);
      });
    }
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

/// Transforms `count` channels of `Terms` tiles, which then share their words, and gives the tile
/// after them. The first plane's vector goes to place(channel), and the others `pitch` apart.
template <int Terms, class Real>
HWY_INLINE Tile transform_tiles(const Tiling& tiling, Tile tile, auto patch_of,
                                const Real* channels, int count, auto along, auto place,
                                std::int64_t pitch) {
  const Tile last = Terms == 2 ? tiling.after(tile) : tile;
  const std::array patches{patch_of(tile), patch_of(last)};
  specialized(patches[0].whole() && patches[1].whole(), [&](auto whole) HWY_ATTR {
    for (int c = 0; c < count; c += width) {
      std::array<Line<planes>, Terms> squares;
      unrolled<Terms>([&](int t)
                          HWY_ATTR { squares[t] = patches[t].read(channels + c, along, whole); });
      auto* to = opaque(place(c));
      unrolled<planes>([&](int p) HWY_ATTR {
        const auto term = [&](int t) HWY_ATTR { return squares[t][p]; };
        Whole().store(Terms == 1 ? term(0) : Words<Real>::pack(term), to + p * pitch);
      });
    }
  });
  return tiling.after(last);
}

}  // namespace vqood::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
