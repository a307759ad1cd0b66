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
    float* dweight = call_.dweight.template as<float>();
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
    return planes * (x_pitch_ + dy_pitch_ + sum_pitch_);
  }

  /// Enough tasks for many threads, while each is long enough to repay writing its sums.
  [[nodiscard]] int segment_count() const {
    constexpr std::int64_t least_tiles = 400;
    constexpr std::int64_t most_tasks = 64;
    const std::int64_t count = std::min(tiling_.count / least_tiles, most_tasks / parts());
    return static_cast<int>(std::bit_floor<std::uint64_t>(std::max<std::int64_t>(count, 1)));
  }

  void work(int segment, int part, float* xs, float* dweight) const {
    const int phase = part % Form::phases;
    const Channels x(x_, part / Form::phases % x_.count);
    const Channels dy(dy_, part / Form::phases / x_.count);
    float* dys = xs + planes * x_pitch_;
    float* sums = dys + planes * dy_pitch_;
    const std::int64_t all_steps = hwy::DivCeil(tiling_.count, terms);
    const std::int64_t begin = all_steps * segment / segments_;
    const std::int64_t end = all_steps * (segment + 1) / segments_;
    for (std::int64_t step = begin; step < end; step += block_steps) {
      const Tile first = tiling_.at(step * terms);
      const int steps = static_cast<int>(std::min<std::int64_t>(block_steps, end - step));
      stage<4>(call_.x, x, first, steps, phase, xs, x_pitch_);
      stage<Form::outputs>(call_.dy, dy, first, steps, 0, dys, dy_pitch_);
      for (int plane = 0; plane < planes; ++plane) {
        for (int c = 0; c < x.count; c += panel_width) {
          const auto kernel =
              x.count - c >= panel_width ? &WeightGrad::multiply<2> : &WeightGrad::multiply<1>;
          (this->*kernel)(dys + plane * dy_pitch_, dy.count,
                          xs + plane * x_pitch_ + c * block_steps, steps, step > begin,
                          sums + plane * sum_pitch_ + c * dy_.size);
        }
      }
    }
    finish(sums, x, dy, phase, dweight);
  }

  /// Transforms x, whose patches are 4 x 4, or dy.
  template <int N>
  HWY_NOINLINE HWY_FLATTEN void stage(View view, Channels channels, Tile tile, int steps, int phase,
                                      float* to, std::int64_t pitch) const {
    const Real* from = view.as<Real>() + channels.first;
    const auto patch_of = [&](Tile at) HWY_ATTR {
      return Patch<Form, N>(view.shape, at, N == 4 ? Form::stride : 1, phase, N == 4 ? -1 : 0);
    };
    const auto along = [](const Line<N>& line) HWY_ATTR {
      if constexpr (N == 4) return mix(line);
      return evaluate(line);
    };
    for (int step = 0; step < steps; ++step, to += panel_width) {
      const Tile last = terms == 2 ? tiling_.after(tile) : tile;
      const std::array patches{patch_of(tile), patch_of(last)};
      specialized(patches[0].whole() && patches[1].whole(), [&](auto whole) HWY_ATTR {
        for (int c = 0; c < channels.count; c += width) {
          std::array<Line<planes>, terms> squares;
          unrolled<terms>([&](int t)
                              HWY_ATTR { squares[t] = patches[t].read(from + c, along, whole); });
          const int lane = c % panel_width;
          store_planes<Real>(squares, to + (c - lane) * block_steps + lane, pitch);
        }
      });
      tile = tiling_.after(last);
    }
  }

  template <int Vectors>
  HWY_NOINLINE HWY_FLATTEN void multiply(const float* dys, int rows, const float* xs, int steps,
                                         bool accumulate, float* to) const {
    for (int row = 0; row < rows; row += group_rows, to += group_rows * panel_width) {
      const float* column = dys + (row - row % panel_width) * block_steps + row % panel_width;
      Sums<Real, group_rows, Vectors> sums;
      if (accumulate) sums.load(to);
      int step = 0;
      do {
        __builtin_prefetch(to + group_rows * panel_width + step * line_words / 2);
        sums.add(column + step * panel_width, 1, xs + step * panel_width);
      } while (++step < steps);
      sums.store(to);
    }
  }

  HWY_NOINLINE HWY_FLATTEN void finish(const float* sums, Channels x, Channels dy, int phase,
                                       float* dweight) const {
    constexpr int n = Form::taps;
    const std::int64_t channels = x_.channels;
    for (int row = 0; row < dy.count; ++row) {
      float* to = dweight + (dy.first + row) * Form::size * Form::size * channels + x.first;
      for (int c = 0; c < x.count; c += width) {
        const int lane = c % panel_width;
        const float* from = sums + (c - lane) * dy_.size + row * panel_width + lane;
        const Line<n * n> square = transform<4>(
            [](const Line<4>& m) HWY_ATTR { return collect<n>(halve(m)); },
            [&](int i, int j) HWY_ATTR { return Whole().load(from + (4 * i + j) * sum_pitch_); });
        unrolled<n * n>([&](int i) HWY_ATTR {
          Whole().store(square[i], to + Form::tap(phase, i / n, i % n) * channels + c);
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
