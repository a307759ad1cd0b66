// The top-2 codebook search. With m the codebook's mean and c = m - e, codes are ranked by
//
//   score = |c|^2 / 2 + (z - m) . c,   which is |z - e|^2 / 2 less a term in z alone.
//
// Real latents and codes lie close together far from the origin. Without m, rounding would be
// relative to that distance rather than to their spread.
//
// A block of latents is transposed so that each has a lane to itself, and the codes are broadcast
// past it. The best two are then kept by lane-wise compares, and no score reaches memory.

#include <omp.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <thread>

#include "kernels/cpu/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/nearest_codes.cpp"
#include <hwy/foreach_target.h>
// Only after foreach_target.h:
#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include "kernels/cpu/nearest_codes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace vqood::kernels::cpu::HWY_NAMESPACE {
namespace {

constexpr std::int64_t block_latents = block_vectors * width;
constexpr std::size_t cache_line = 64;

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
  std::int64_t block_stride;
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
    // A core's prefetcher runs far past what it reads, and would take lines that another writes.
    constexpr std::int64_t gap = 1 << 14;
    blocks_at = codes_at + codes * row + gap;
    block_stride = block_latents * row + gap;
    words = blocks_at + workers * block_stride;
  }

  static std::int64_t whole(std::int64_t count, std::int64_t unit) {
    return hwy::DivCeil(count, unit) * unit;
  }
};

template <class Real>
class Search {
  using Operands = OperandsFor<Real>;
  using Element = Operands::Element;
  static constexpr std::int64_t per_word = Operands::terms;

 public:
  Search(const NearestCodes& call, std::byte* workspace)
      : call_(call),
        layout_(call, per_word),
        dim_(call.z.shape.c),
        mean_(reinterpret_cast<float*>(workspace)),
        offsets_(mean_ + layout_.offsets_at),
        codes_(mean_ + layout_.codes_at),
        blocks_(mean_ + layout_.blocks_at) {}

  void run() const {
    alignas(cache_line) std::atomic<std::int64_t> claimed = 0;
#pragma omp parallel
    {
#pragma omp for schedule(static)
      for (std::int64_t channel = 0; channel < dim_; channel += width) average(channel);
#pragma omp for schedule(static)
      for (std::int64_t code = 0; code < layout_.codes; ++code) pack(code);
      const std::int64_t workers = std::min<std::int64_t>(omp_get_num_threads(), layout_.workers);
      if (omp_get_thread_num() < workers) work(omp_get_thread_num(), workers, claimed);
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
    const Partial memory{static_cast<std::size_t>(std::min<std::int64_t>(width, dim_ - channel))};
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

  /// A worker starts on the block of its own number. It claims each further one a block ahead, so
  /// that it knows what to prefetch.
  void work(std::int64_t worker, std::int64_t workers, std::atomic<std::int64_t>& claimed) const {
    float* block = blocks_ + worker * layout_.block_stride;
    for (std::int64_t index = worker; index < layout_.blocks;) {
      const std::int64_t next = workers + claimed++;
      search_block(index * block_latents, next * block_latents, block);
      index = next;
    }
  }

  HWY_NOINLINE void search_block(std::int64_t first, std::int64_t next, float* block) const {
    for (std::int64_t v = 0; v < block_vectors; ++v) stage(first + v * width, block + v * width);
    BlockWinners winners;
    winners.fill(BestTwo::among(call_.codebook.shape.n));
    for (std::int64_t code = 0; code < layout_.codes; code += tile_codes) {
      prefetch(next, code);
      rank_tile(block, code, winners);
    }
    for (std::int64_t v = 0; v < block_vectors; ++v) finish(first + v * width, winners[v]);
  }

  /// Asks for this tile's share of the next block, so that memory is read while the cores multiply.
  HWY_INLINE void prefetch(std::int64_t first, std::int64_t code) const {
    constexpr std::int64_t line = cache_line / sizeof(Real);
    const std::int64_t share = hwy::DivCeil(block_latents * dim_ * tile_codes, layout_.codes);
    const std::int64_t begin = first * dim_ + code / tile_codes * share;
    const std::int64_t end = std::min(begin + share, call_.z.shape.size());
    for (std::int64_t i = begin; i < end; i += line) hwy::Prefetch(latent_row(0) + i);
  }

  /// Transposes a vector's worth of latents into their columns of a block. Lanes past the last
  /// latent repeat it.
  HWY_NOINLINE void stage(std::int64_t first, float* columns) const {
    const std::int64_t last = call_.z.shape.pixels() - 1;
    for (std::int64_t step = 0; step < layout_.row; step += width) {
      const std::int64_t channel = step * per_word;
      const auto count = static_cast<std::size_t>(std::min(width * per_word, dim_ - channel));
      std::array<Vec, width> rows;
      HWY_UNROLL(16)
      for (std::int64_t i = 0; i < width; ++i) {
        const Real* z = latent_row(std::min(first + i, last));
        rows[i] = Operands::load(z + channel, mean_ + channel, count);
      }
      transpose(rows);
      HWY_UNROLL(16)
      for (std::int64_t i = 0; i < width; ++i) {
        Whole().store(rows[i], columns + (step + i) * block_latents);
      }
    }
  }

  HWY_NOINLINE void rank_tile(const float* block, std::int64_t first_code,
                              BlockWinners& winners) const {
    const float* codes = codes_ + first_code * layout_.row;
    std::array<Vec, tile_size> scores;
    HWY_UNROLL(24)
    for (std::int64_t i = 0; i < tile_size; ++i) {
      scores[i] = splat(offsets_[first_code + i / block_vectors]);
    }
    for (std::int64_t step = 0; step < layout_.steps; ++step) {
      HWY_UNROLL(24)
      for (std::int64_t i = 0; i < tile_size; ++i) {
        const Vec latents = Whole().load(block + step * block_latents + i % block_vectors * width);
        const Vec code = splat(codes[i / block_vectors * layout_.row + step]);
        scores[i] = Operands::multiply_add(latents, code, scores[i]);
      }
    }
    HWY_UNROLL(24)
    for (std::int64_t i = 0; i < tile_size; ++i) {
      const auto code = static_cast<std::int32_t>(first_code + i / block_vectors);
      winners[i % block_vectors].offer(scores[i], hn::Set(Ints(), code));
    }
  }

  HWY_NOINLINE void finish(std::int64_t first, const BestTwo& winners) const {
    std::array<std::int32_t, width> nearest{};
    std::array<std::int32_t, width> second{};
    hn::StoreU(winners.first, Ints(), nearest.data());
    hn::StoreU(winners.second, Ints(), second.data());
    const std::int64_t count = std::min<std::int64_t>(width, call_.z.shape.pixels() - first);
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
  with_real_type(call.z.dtype,
                 [&]<class Real>(Real) HWY_ATTR { Search<Real>(call, workspace).run(); });
}

std::size_t search_workspace_bytes(const NearestCodes& call) {
  return with_real_type(call.z.dtype, [&]<class Real>(Real) HWY_ATTR {
    return Layout(call, OperandsFor<Real>::terms).words * sizeof(float);
  });
}

}  // namespace vqood::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vqood::kernels::cpu {

VQOOD_DISPATCH_WITH_WORKSPACE(NearestCodes, search_codebook)
HWY_EXPORT(search_workspace_bytes);

std::size_t workspace_bytes(const NearestCodes& call) {
  return HWY_DYNAMIC_DISPATCH(search_workspace_bytes)(call);
}

}  // namespace vqood::kernels::cpu
#endif
