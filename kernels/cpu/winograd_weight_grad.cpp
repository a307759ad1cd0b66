// ConvWeightGrad. A task takes some of x's channels, some of dy's, one phase and one segment of the
// tiles. It transforms both operands a block of tiles at a time, adds up their products in its
// cache, and transforms the sums back once. Segments depend on the shapes alone and are added in
// order, so the threads have no say in the result.

#include <omp.h>

#include <algorithm>
#include <bit>

#include "kernels/cpu/parallel.hpp"
#include "kernels/cpu/winograd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/winograd_weight_grad.cpp"
#include <hwy/foreach_target.h>
// Only after foreach_target.h:
#include <hwy/highway.h>

#include "kernels/cpu/winograd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace vqood::kernels::cpu::HWY_NAMESPACE {
namespace {

/// The channels of dy whose sums are in registers together.
constexpr int group_rows = width == 16 ? 8 : 4;
constexpr int block_steps = 64;
constexpr int most_channels = 128;

/// Where a channel starts, if each panel of channels has that many rows.
constexpr std::size_t in_panels(std::size_t channel, std::size_t rows) {
  return channel / panel_width * rows * panel_width + channel % panel_width;
}

/// One operand's channels, cut into parts that fit the cache.
struct Parts {
  int channels;
  int size;
  int count;

  explicit Parts(int all)
      : channels(all),
        size(std::min(hwy::DivCeil(channels, panel_width) * panel_width, most_channels)),
        count(hwy::DivCeil(channels, size)) {}
};

struct Channels {
  int first;
  int count;

  Channels(const Parts& parts, int index)
      : first(index * parts.size), count(std::min(parts.size, parts.channels - first)) {}
};

struct Part {
  int phase;
  Channels x;
  Channels dy;
};

struct Block {
  std::int64_t first_tile;
  int steps;
  bool follows;  ///< Whether an earlier block has begun the sums.
};

// A worker's memory:
//
//   x and dy  [plane][panel][step][panel_width] words
//   sums      [plane][panel of x][channel of dy][panel_width] floats
template <class Real, class Form>
class WeightGrad {
  static constexpr int terms = Words<Real>::terms;

 public:
  explicit WeightGrad(const ConvWeightGrad& call)
      : call_(call),
        tiling_(call.dy.shape, Form::outputs),
        x_(call.x.shape.c),
        dy_(call.dy.shape.c),
        segments_(segment_count()),
        x_pitch_(plane_pitch(x_.size * block_steps)),
        dy_pitch_(plane_pitch(dy_.size * block_steps)),
        sum_pitch_(plane_pitch(x_.size * dy_.size)),
        workers_(std::min(omp_get_max_threads(), segments_ * parts())) {}

  [[nodiscard]] std::size_t workspace_bytes() const {
    return workers_ * worker_words() * sizeof(float) + (segments_ - 1) * call_.dweight.bytes();
  }

  void operator()(std::byte* workspace) const {
    const std::int64_t size = call_.dweight.shape.size();
    auto* words = reinterpret_cast<float*>(workspace);
    auto* dweight = call_.dweight.template as<float>();
    float* later = words + workers_ * worker_words();
#pragma omp parallel for schedule(dynamic) num_threads(std::min(workers_, omp_get_max_threads()))
    for (int task = 0; task < segments_ * parts(); ++task) {
      const int segment = task / parts();
      work(segment, task % parts(), words + omp_get_thread_num() * worker_words(),
           segment == 0 ? dweight : later + (segment - 1) * size);
    }
    parallel_for(size, segments_ - 1, [&](std::int64_t begin, std::int64_t end) {
      for (int segment = 0; segment < segments_ - 1; ++segment) {
        for (std::int64_t i = begin; i < end; ++i) dweight[i] += later[segment * size + i];
      }
    });
  }

 private:
  [[nodiscard]] int parts() const { return Form::phases * x_.count * dy_.count; }
  [[nodiscard]] std::int64_t worker_words() const {
    return worker_pitch(planes * (x_pitch_ + dy_pitch_ + sum_pitch_));
  }

  /// Enough tasks for many threads, while each is long enough to repay writing its sums.
  [[nodiscard]] int segment_count() const {
    constexpr std::int64_t least_tiles = 400;
    constexpr std::int64_t most_tasks = 64;
    const std::int64_t count = std::min(tiling_.count / least_tiles, most_tasks / parts());
    return static_cast<int>(std::bit_floor<std::uint64_t>(std::max<std::int64_t>(count, 1)));
  }

  /// The patch of x if N is 4, and else that of dy.
  template <int N>
  [[nodiscard]] Patch<Form, N> patch(Tile tile, int phase) const {
    if (N == 4) return {call_.x.shape, tile, Form::stride, phase, -1};
    return {call_.dy.shape, tile, 1, 0, 0};
  }

  void work(int segment, int index, float* xs, float* dweight) const {
    const Part part{index % Form::phases, Channels(x_, index / Form::phases % x_.count),
                    Channels(dy_, index / Form::phases / x_.count)};
    float* dys = xs + planes * x_pitch_;
    float* sums = dys + planes * dy_pitch_;
    const std::int64_t all_steps = hwy::DivCeil(tiling_.count, terms);
    const std::int64_t begin = all_steps * segment / segments_;
    const std::int64_t end = all_steps * (segment + 1) / segments_;
    for (std::int64_t step = begin; step < end; step += block_steps) {
      const Block block{step * terms,
                        static_cast<int>(std::min<std::int64_t>(block_steps, end - step)),
                        step > begin};
      stage<4>(call_.x, part.x, part.phase, block, xs, x_pitch_);
      stage<Form::outputs>(call_.dy, part.dy, part.phase, block, dys, dy_pitch_);
      multiply(part, block, xs, dys, sums);
    }
    finish(part, sums, dweight);
  }

  template <int N>
  HWY_NOINLINE HWY_FLATTEN void stage(View view, Channels channels, int phase, Block block,
                                      float* to, std::int64_t pitch) const {
    const Real* from = view.as<Real>() + channels.first;
    const auto along = [](const Line<N>& line) HWY_ATTR {
      if constexpr (N == 4) return mix(line);
      return evaluate(line);
    };
    Tile tile = tiling_.at(block.first_tile);
    for (int step = 0; step < block.steps; ++step, to += panel_width) {
      tile = transform_tiles<terms>(
          tiling_, tile, [&](Tile at) HWY_ATTR { return patch<N>(at, phase); }, from,
          channels.count, along, [&](int c) { return to + in_panels(c, block_steps); }, pitch);
    }
  }

  /// Meanwhile, the next block is fetched from memory, a few tiles at a time.
  HWY_NOINLINE HWY_FLATTEN void multiply(Part part, Block block, const float* xs, const float* dys,
                                         float* sums) const {
    const int groups =
        planes * hwy::DivCeil(part.x.count, panel_width) * part.dy.count / group_rows;
    int unfetched = block.steps * terms;
    const int pace = hwy::DivCeil(unfetched, groups);
    Tile ahead = tiling_.at(block.first_tile + unfetched);
    for (int plane = 0; plane < planes; ++plane) {
      for (int c = 0; c < part.x.count; c += panel_width) {
        for (int row = 0; row < part.dy.count; row += group_rows) {
          for (int i = 0; i < pace && unfetched > 0; ++i, --unfetched) {
            patch<4>(ahead, part.phase).prefetch(call_.x.as<Real>() + part.x.first, part.x.count);
            patch<Form::outputs>(ahead, part.phase)
                .prefetch(call_.dy.as<Real>() + part.dy.first, part.dy.count);
            ahead = tiling_.after(ahead);
          }
          specialized(part.x.count - c >= panel_width, [&](auto whole) HWY_ATTR {
            multiply_group<whole ? 2 : 1>(
                block, xs + plane * x_pitch_ + c * block_steps,
                dys + plane * dy_pitch_ + in_panels(row, block_steps),
                sums + plane * sum_pitch_ + c * dy_.size + row * panel_width);
          });
        }
      }
    }
  }

  template <int Vectors>
  static HWY_NOINLINE HWY_FLATTEN void multiply_group(Block block, const float* xs,
                                                      const float* dys, float* to) {
    Sums<Real, group_rows, Vectors> sums;
    if (block.follows) sums.load(to);
    int step = 0;
    do {
      // The next group's sums.
      __builtin_prefetch(to + group_rows * panel_width + step * line_words / 2);
      sums.add(dys + step * panel_width, 1, xs + step * panel_width);
    } while (++step < block.steps);
    sums.store(to);
  }

  HWY_NOINLINE HWY_FLATTEN void finish(Part part, const float* sums, float* dweight) const {
    const Channels x = part.x;
    const Channels dy = part.dy;
    constexpr int n = Form::taps;
    const std::int64_t channels = x_.channels;
    for (int row = 0; row < dy.count; ++row) {
      float* to = dweight + (dy.first + row) * Form::size * Form::size * channels + x.first;
      for (int c = 0; c < x.count; c += width) {
        const float* from = sums + in_panels(c, dy_.size) + row * panel_width;
        const Line<n * n> square = transform<4>(
            [](const Line<4>& m) HWY_ATTR { return collect<n>(halve(m)); },
            [&](int i, int j) HWY_ATTR { return Whole().load(from + (4 * i + j) * sum_pitch_); });
        unrolled<n * n>([&](int i) HWY_ATTR {
          Whole().store(square[i], to + Form::tap(part.phase, i / n, i % n) * channels + c);
        });
      }
    }
  }

  ConvWeightGrad call_;
  Tiling tiling_;
  Parts x_;
  Parts dy_;
  int segments_;
  std::int64_t x_pitch_;
  std::int64_t dy_pitch_;
  std::int64_t sum_pitch_;
  int workers_;
};

}  // namespace

std::optional<PreparedCall> prepare_weight_grad(const ConvWeightGrad& call) {
  return prepare_form<WeightGrad>(call.x.dtype, call.geometry.stride, call);
}

}  // namespace vqood::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vqood::kernels::cpu {

HWY_EXPORT(prepare_weight_grad);

std::optional<PreparedCall> prepare_winograd(const ConvWeightGrad& call) {
  return HWY_DYNAMIC_DISPATCH(prepare_weight_grad)(call);
}

}  // namespace vqood::kernels::cpu
#endif
