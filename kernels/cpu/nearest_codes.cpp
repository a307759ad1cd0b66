// The top-2 codebook search. With m the codebook's mean and c = m - e, codes are ranked by
//
//   score = |c|^2 / 2 + (z - m) . c,   which is |z - e|^2 / 2 less a term in z alone.
//
// Real latents and codes lie close together far from the origin. Without m, rounding would be
// relative to that distance rather than to their spread.
//
// A block of latents is transposed so that each has a lane to itself, and the codes are broadcast
// past it. The best two are then kept by lane-wise compares, and no score reaches memory.

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <limits>
#include <thread>
#include <utility>

#include "kernels/cpu/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/nearest_codes.cpp"
#include <hwy/foreach_target.h>
// Only after foreach_target.h:
#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include "kernels/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace vqood::kernels::cpu::HWY_NAMESPACE {
namespace {

using Ints = hn::RebindToSigned<Floats>;

constexpr std::int64_t width = hn::MaxLanes(Floats());
// A tile's scores fill three quarters of the registers; its operands take the rest.
constexpr std::int64_t block_vectors = 3;
constexpr std::int64_t tile_codes = width == 16 ? 8 : 4;
constexpr std::int64_t block_latents = block_vectors * width;
constexpr float infinity = std::numeric_limits<float>::infinity();

/// Calls body(i) for i = 0 .. count - 1 without a loop, so that arrays can stay in registers.
template <std::int64_t count, class Body>
HWY_INLINE void unrolled(Body body) {
  [&]<std::int64_t... i>(std::integer_sequence<std::int64_t, i...>)
      HWY_ATTR { (body(i), ...); }(std::make_integer_sequence<std::int64_t, count>());
}

/// Operands as f32, one to a lane. Latents are centred as they are loaded.
struct Singles {
  using Element = float;
  static constexpr bool centres_latents = true;

  static HWY_INLINE Vec round(Vec x) { return x; }
  static HWY_INLINE Vec multiply_add(Vec a, Vec b, Vec sum) { return hn::MulAdd(a, b, sum); }
  template <class Real>
  static HWY_INLINE Vec load(const Real* z, const float* mean, std::size_t count) {
    return hn::Sub(Partial{count}.load(z), Partial{count}.load(mean));
  }
};

#if HWY_NATIVE_DOT_BF16
/// Operands as bf16, two to a lane. Centring would round the latents again, so m . c goes into the
/// code's offset; the products are exact, and their sum has 16 bits to spare.
struct Pairs {
  using Element = BFloat16;
  using Tag = hn::Repartition<hwy::bfloat16_t, Floats>;
  static constexpr bool centres_latents = false;

  static HWY_INLINE Vec round(Vec x) { return hn::PromoteTo(Floats(), hn::DemoteTo(Halves(), x)); }
  static HWY_INLINE Vec multiply_add(Vec a, Vec b, Vec sum) {
    Vec unused = splat(0);
    return hn::ReorderWidenMulAccumulate(Floats(), hn::BitCast(Tag(), a), hn::BitCast(Tag(), b),
                                         sum, unused);
  }
  static HWY_INLINE Vec load(const BFloat16* z, const float* /*mean*/, std::size_t count) {
    return hn::BitCast(Floats(),
                       hn::LoadN(Tag(), reinterpret_cast<const hwy::bfloat16_t*>(z), count));
  }
};
using Bf16Operands = Pairs;
#else
using Bf16Operands = Singles;
#endif

HWY_INLINE void transpose(std::array<Vec, width>& rows) {
  unrolled<hwy::CeilLog2(width)>([&](std::int64_t /*round*/) HWY_ATTR {
    const std::array<Vec, width> before = rows;
    unrolled<width / 2>([&](std::int64_t i) HWY_ATTR {
      rows[2 * i] = hn::InterleaveWholeLower(Floats(), before[i], before[i + width / 2]);
      rows[2 * i + 1] = hn::InterleaveWholeUpper(Floats(), before[i], before[i + width / 2]);
    });
  });
}

/// The two least scores that each lane has been offered. An earlier code keeps its place on a tie,
/// and a NaN never takes one.
struct BestTwo {
  Vec first_score;
  Vec second_score;
  hn::Vec<Ints> first;
  hn::Vec<Ints> second;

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

using BlockWinners = std::array<BestTwo, block_vectors>;

/// Where things lie in the workspace, in 4-byte words. A word is what one lane holds.
struct Layout {
  std::int64_t steps;       ///< Words in a latent or a code.
  std::int64_t row;         ///< The same, rounded up to whole vectors.
  std::int64_t codes;       ///< Rounded up to whole tiles.
  std::int64_t blocks;      ///< Of latents.
  std::int64_t workers;     ///< Each has room for one transposed block.
  std::int64_t offsets_at;  ///< The mean comes first.
  std::int64_t codes_at;
  std::int64_t blocks_at;
  std::int64_t words;

  Layout(const NearestCodes& call, std::int64_t per_word) {
    // Not OpenMP's thread count, which may change after the workspace was sized.
    static const std::int64_t cores = std::max(1U, std::thread::hardware_concurrency());
    steps = hwy::DivCeil(std::int64_t{call.z.shape.c}, per_word);
    row = whole(steps, width);
    codes = whole(call.codebook.shape.n, tile_codes);
    blocks = hwy::DivCeil(call.z.shape.pixels(), block_latents);
    workers = std::min(blocks, cores);
    offsets_at = row * per_word;
    codes_at = offsets_at + whole(codes, width);
    blocks_at = codes_at + codes * row;
    words = blocks_at + workers * block_latents * row;
  }

  static std::int64_t whole(std::int64_t count, std::int64_t unit) {
    return hwy::DivCeil(count, unit) * unit;
  }
};

template <class Real, class Operands>
class Search {
  using Element = Operands::Element;

 public:
  static constexpr std::int64_t per_word = sizeof(float) / sizeof(Element);

  Search(const NearestCodes& call, std::byte* workspace)
      : call_(call),
        layout_(call, per_word),
        dim_(call.z.shape.c),
        mean_(reinterpret_cast<float*>(workspace)),
        offsets_(mean_ + layout_.offsets_at),
        codes_(mean_ + layout_.codes_at),
        blocks_(mean_ + layout_.blocks_at) {}

  void run() const {
    std::atomic<std::int64_t> next_block = 0;
#pragma omp parallel
    {
#pragma omp for schedule(static)
      for (std::int64_t channel = 0; channel < dim_; channel += width) average(channel);
#pragma omp for schedule(static)
      for (std::int64_t code = 0; code < layout_.codes; ++code) pack(code);
#pragma omp for schedule(static, 1) nowait
      for (std::int64_t worker = 0; worker < layout_.workers; ++worker) work(worker, next_block);
    }
  }

 private:
  [[nodiscard]] const float* code_row(std::int64_t code) const {
    return call_.codebook.as<float>() + code * dim_;
  }
  [[nodiscard]] const Real* latent_row(std::int64_t latent) const {
    return call_.z.template as<Real>() + latent * dim_;
  }

  HWY_NOINLINE void average(std::int64_t channel) const {
    const Partial memory{static_cast<std::size_t>(std::min(width, dim_ - channel))};
    const int count = call_.codebook.shape.n;
    Vec sum = splat(0);
    for (int code = 0; code < count; ++code) {
      sum = hn::Add(sum, memory.load(code_row(code) + channel));
    }
    memory.store(hn::Div(sum, splat(static_cast<float>(count))), mean_ + channel);
  }

  /// Writes a code's c, and the part of its score that does not depend on the latent. Both use the
  /// rounded c, so that rounding only moves the code a little.
  HWY_NOINLINE void pack(std::int64_t code) const {
    float* words = codes_ + code * layout_.row;
    if (code >= call_.codebook.shape.n) {
      std::fill_n(words, layout_.row, 0.0F);
      offsets_[code] = infinity;
      return;
    }
    Whole().store(splat(0), words + layout_.row - width);
    Vec offset = splat(0);
    for_each_vector(0, dim_, [&](std::int64_t i, auto memory) HWY_ATTR {
      const Vec mean = memory.load(mean_ + i);
      const Vec c = Operands::round(hn::Sub(mean, memory.load(code_row(code) + i)));
      Whole().store(c, reinterpret_cast<Element*>(words) + i);
      const Vec shift = Operands::centres_latents ? splat(0) : mean;
      offset = hn::MulAdd(c, hn::MulSub(splat(0.5F), c, shift), offset);
    });
    offsets_[code] = hn::ReduceSum(Floats(), offset);
  }

  HWY_NOINLINE void work(std::int64_t worker, std::atomic<std::int64_t>& next_block) const {
    float* block = blocks_ + worker * block_latents * layout_.row;
    for (std::int64_t index = next_block++; index < layout_.blocks; index = next_block++) {
      const std::int64_t first = index * block_latents;
      for (std::int64_t v = 0; v < block_vectors; ++v) stage(first + v * width, block + v * width);
      BlockWinners winners;
      winners.fill({splat(infinity), splat(infinity), hn::Zero(Ints()),
                    hn::Set(Ints(), std::min(1, call_.codebook.shape.n - 1))});
      for (std::int64_t code = 0; code < layout_.codes; code += tile_codes) {
        rank_tile(block, code, winners);
      }
      for (std::int64_t v = 0; v < block_vectors; ++v) finish(first + v * width, winners[v]);
    }
  }

  /// Transposes a vector's worth of latents into their columns of a block. Lanes past the last
  /// latent repeat it.
  HWY_NOINLINE void stage(std::int64_t first, float* columns) const {
    const std::int64_t last = call_.z.shape.pixels() - 1;
    for (std::int64_t step = 0; step < layout_.row; step += width) {
      const std::int64_t channel = step * per_word;
      const auto count = static_cast<std::size_t>(std::min(width * per_word, dim_ - channel));
      std::array<Vec, width> rows;
      unrolled<width>([&](std::int64_t i) HWY_ATTR {
        const Real* z = latent_row(std::min(first + i, last));
        rows[i] = Operands::load(z + channel, mean_ + channel, count);
      });
      transpose(rows);
      unrolled<width>([&](std::int64_t i) HWY_ATTR {
        Whole().store(rows[i], columns + (step + i) * block_latents);
      });
    }
  }

  HWY_NOINLINE void rank_tile(const float* block, std::int64_t first_code,
                              BlockWinners& winners) const {
    const float* codes = codes_ + first_code * layout_.row;
    std::array<std::array<Vec, block_vectors>, tile_codes> scores;
    unrolled<tile_codes>([&](std::int64_t c) HWY_ATTR {
      unrolled<block_vectors>([&](std::int64_t v)
                                  HWY_ATTR { scores[c][v] = splat(offsets_[first_code + c]); });
    });
    for (std::int64_t step = 0; step < layout_.steps; ++step) {
      unrolled<tile_codes>([&](std::int64_t c) HWY_ATTR {
        const Vec code = splat(codes[c * layout_.row + step]);
        unrolled<block_vectors>([&](std::int64_t v) HWY_ATTR {
          const Vec latents = Whole().load(block + step * block_latents + v * width);
          scores[c][v] = Operands::multiply_add(latents, code, scores[c][v]);
        });
      });
    }
    unrolled<block_vectors>([&](std::int64_t v) HWY_ATTR {
      unrolled<tile_codes>([&](std::int64_t c) HWY_ATTR {
        winners[v].offer(scores[c][v], hn::Set(Ints(), static_cast<std::int32_t>(first_code + c)));
      });
    });
  }

  HWY_NOINLINE void finish(std::int64_t first, const BestTwo& winners) const {
    std::array<std::int32_t, width> nearest{};
    std::array<std::int32_t, width> second{};
    hn::StoreU(winners.first, Ints(), nearest.data());
    hn::StoreU(winners.second, Ints(), second.data());
    const std::int64_t count = std::min(width, call_.z.shape.pixels() - first);
    for (std::int64_t i = 0; i < count; ++i) settle(first + i, nearest[i], second[i]);
  }

  /// Measures a latent's distance from its two winners, and writes them in that order.
  HWY_INLINE void settle(std::int64_t latent, std::int32_t a, std::int32_t b) const {
    // A code that is not finite spoils the mean and with it every score; 0 times an offset says so.
    Vec a_squares = splat(0 * offsets_[0]);
    Vec b_squares = a_squares;
    for_each_vector(0, dim_, [&](std::int64_t i, auto memory) HWY_ATTR {
      const Vec z = memory.load(latent_row(latent) + i);
      const Vec from_a = hn::Sub(z, memory.load(code_row(a) + i));
      const Vec from_b = hn::Sub(z, memory.load(code_row(b) + i));
      a_squares = hn::MulAdd(from_a, from_a, a_squares);
      b_squares = hn::MulAdd(from_b, from_b, b_squares);
    });
    const float to_a = std::sqrt(hn::ReduceSum(Floats(), a_squares));
    const float to_b = std::sqrt(hn::ReduceSum(Floats(), b_squares));
    const int a_rank = to_b < to_a || (to_b == to_a && b < a) ? 1 : 0;
    std::int32_t* indices = call_.indices.as<std::int32_t>() + 2 * latent;
    float* distances = call_.distances.as<float>() + 2 * latent;
    indices[a_rank] = a;
    indices[1 - a_rank] = b;
    distances[a_rank] = to_a;
    distances[1 - a_rank] = to_b;
  }

  NearestCodes call_;
  Layout layout_;
  std::int64_t dim_;
  float* mean_;
  float* offsets_;
  float* codes_;
  float* blocks_;
};

}  // namespace

void search_codebook(const NearestCodes& call, std::byte* workspace) {
  if (call.z.dtype == DType::bf16) {
    Search<BFloat16, Bf16Operands>(call, workspace).run();
  } else {
    Search<float, Singles>(call, workspace).run();
  }
}

std::size_t search_workspace_bytes(const NearestCodes& call) {
  const std::int64_t per_word =
      call.z.dtype == DType::bf16 ? Search<BFloat16, Bf16Operands>::per_word : 1;
  return Layout(call, per_word).words * sizeof(float);
}

}  // namespace vqood::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vqood::kernels::cpu {

HWY_EXPORT(search_codebook);
HWY_EXPORT(search_workspace_bytes);

void run(const NearestCodes& call, std::byte* workspace) {
  HWY_DYNAMIC_DISPATCH(search_codebook)(call, workspace);
}

std::size_t workspace_bytes(const NearestCodes& call) {
  return HWY_DYNAMIC_DISPATCH(search_workspace_bytes)(call);
}

}  // namespace vqood::kernels::cpu
#endif
