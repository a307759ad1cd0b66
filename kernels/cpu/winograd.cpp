// Conv and ConvTranspose. A thread transforms a block of tiles, and then, for one panel of the
// result's channels at a time, multiplies the 16 planes and transforms them back, all in its cache.
//
// At stride 2, a Conv sums over the source's four phases as it does over channels, and a
// ConvTranspose is four convolutions, one for each phase of the result.

#include "kernels/cpu/winograd.hpp"

#include <hwy/aligned_allocator.h>
#include <omp.h>

#include <algorithm>
#include <memory>

#include "kernels/cpu/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/winograd.cpp"
#include <hwy/foreach_target.h>
// Only after foreach_target.h:
#include <hwy/highway.h>

#include "kernels/cpu/winograd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace vqood::kernels::cpu::HWY_NAMESPACE {
namespace {

/// The tiles whose sums are in registers together.
constexpr int group_tiles = width == 16 ? 8 : 6;

// The operands lie in the order in which they are multiplied:
//
//   filters   [result phase][panel][plane][step][panel_width] words
//   inputs    [plane][group][vector of source channels][tile][width] reals
//   products  [plane][tile][panel_width] floats
template <class Real, class Form>
class Convolution {
  static constexpr int terms = Words<Real>::terms;
  static constexpr int vector_steps = width / terms;

 public:
  Convolution(const ConvOperands& call, bool transposed)
      : call_(call),
        transposed_(transposed),
        source_step_(transposed ? 1 : Form::stride),
        result_step_(transposed ? Form::stride : 1),
        tiling_(call.result.shape, Form::outputs * result_step_),
        steps_(source_phases() * call.source.shape.c / terms),
        panels_(hwy::DivCeil(call.result.shape.c, panel_width)),
        groups_(hwy::DivCeil(tiling_.count, group_tiles)),
        blocks_(hwy::DivCeil(groups_, most_block_groups())),
        input_pitch_(plane_pitch(hwy::DivCeil(groups_, blocks_) * group_tiles * steps_)),
        product_pitch_(plane_pitch(hwy::DivCeil(groups_, blocks_) * group_tiles * panel_width)),
        workers_(static_cast<int>(std::min<std::int64_t>(omp_get_max_threads(), tasks()))) {
    if (call.constant_weight) {
      constant_filters_ = hwy::AllocateAligned<float>(filter_words());
      if (!constant_filters_) throw std::bad_alloc();
      transform_filters(constant_filters_.get());
    }
  }

  [[nodiscard]] std::size_t workspace_bytes() const {
    return (workers_ * worker_words() + (constant_filters_ ? 0 : filter_words())) * sizeof(float);
  }

  void operator()(std::byte* workspace) const {
    auto* words = reinterpret_cast<float*>(workspace);
    float* filters = constant_filters_.get();
    if (!filters) transform_filters(filters = words + workers_ * worker_words());
    const int threads = std::min(workers_, omp_get_max_threads());
    // Several ranges a thread even out delays, but a block that two ranges share is staged twice.
    const std::int64_t ranges = threads * std::clamp<std::int64_t>(blocks_ / threads / 2, 1, 8);
#pragma omp parallel for schedule(dynamic) num_threads(threads)
    for (std::int64_t range = 0; range < ranges; ++range) {
      work(tasks() * range / ranges, tasks() * (range + 1) / ranges, filters,
           words + omp_get_thread_num() * worker_words());
    }
  }

 private:
  struct Block {
    Tile first;
    int groups;
    int result_phase;
  };

  [[nodiscard]] Patch<Form, 4> source_patch(Block block, Tile tile, int phase) const {
    return {call_.source.shape, tile, source_step_, phase + block.result_phase, -1};
  }
  [[nodiscard]] Patch<Form, Form::outputs> result_patch(Block block, Tile tile) const {
    return {call_.result.shape, tile, result_step_, block.result_phase, 0};
  }

  [[nodiscard]] int source_phases() const { return source_step_ * source_step_; }
  [[nodiscard]] int result_phases() const { return result_step_ * result_step_; }
  [[nodiscard]] std::int64_t tasks() const { return result_phases() * blocks_ * panels_; }
  [[nodiscard]] std::int64_t panel_words() const { return planes * steps_ * panel_width; }
  [[nodiscard]] std::int64_t filter_words() const {
    return result_phases() * panels_ * panel_words();
  }
  [[nodiscard]] std::int64_t worker_words() const {
    return worker_pitch(planes * (input_pitch_ + product_pitch_));
  }

  /// A small block stays in L1, but large filters must serve many tiles each time they are fetched.
  [[nodiscard]] std::int64_t most_block_groups() const {
    constexpr std::int64_t words_a_group = 16 << 10;
    return std::clamp<std::int64_t>(panels_ * panel_words() / words_a_group, 2, 8);
  }

  void transform_filters(float* filters) const {
    const int across = call_.weight.shape.c / width;
    parallel_each(call_.weight.shape.n / width * across, planes * width * width, [&](int i) {
      for (int phase = 0; phase < Form::phases; ++phase) {
        transform_square(i / across * width, i % across * width, phase, filters);
      }
    });
  }

  /// Transforms the filters between a vector of y's channels and a vector of x's.
  HWY_NOINLINE HWY_FLATTEN void transform_square(int y, int x, int phase, float* filters) const {
    constexpr int all_taps = Form::size * Form::size;
    const std::int64_t channels = call_.weight.shape.c;
    // By tap and source channel, with the result's channels in the lanes.
    std::array<Line<width>, Form::taps * Form::taps> taps;
    for (int i = 0; i < Form::taps * Form::taps; ++i) {
      const int tap = Form::tap(phase, i / Form::taps, i % Form::taps);
      const float* weight = call_.weight.template as<float>() + x +
                            (y * all_taps + (transposed_ ? all_taps - 1 - tap : tap)) * channels;
      Line<width> rows;
      unrolled<width>([&](int r)
                          HWY_ATTR { rows[r] = Whole().load(weight + r * all_taps * channels); });
      if (!transposed_) transpose(rows);
      taps[i] = rows;
    }
    const int column = transposed_ ? x : y;
    const std::int64_t panel = (transposed_ ? phase * panels_ : 0) + column / panel_width;
    const std::int64_t step = (transposed_ ? y : phase * channels + x) / terms;
    const std::int64_t pitch = steps_ * panel_width;
    float* to = filters + panel * panel_words() + step * panel_width + column % panel_width;
    for (int r = 0; r < width; r += terms, to += panel_width) {
      std::array<Line<planes>, terms> squares;
      unrolled<terms>([&](int t) HWY_ATTR {
        squares[t] = transform<Form::taps>(
            [](const auto& g) HWY_ATTR { return halve(evaluate(g)); },
            [&](int i, int j) HWY_ATTR { return taps[i * Form::taps + j][r + t]; });
      });
      unrolled<planes>([&](int p) HWY_ATTR {
        Whole().store(Words<Real>::pack([&](int t) HWY_ATTR { return squares[t][p]; }),
                      to + p * pitch);
      });
    }
  }

  /// A task is one panel of one block.
  void work(std::int64_t begin, std::int64_t end, const float* filters, float* inputs) const {
    float* products = inputs + planes * input_pitch_;
    for (std::int64_t index = begin / panels_; index * panels_ < end; ++index) {
      const std::int64_t first = index % blocks_ * groups_ / blocks_;
      const Block block{tiling_.at(first * group_tiles),
                        static_cast<int>((index % blocks_ + 1) * groups_ / blocks_ - first),
                        static_cast<int>(index / blocks_)};
      for (int phase = 0; phase < source_phases(); ++phase) stage(block, phase, inputs);
      const std::int64_t last = std::min(end - index * panels_, panels_);
      for (auto panel = std::max<std::int64_t>(begin - index * panels_, 0); panel < last; ++panel) {
        const float* filter = filters + (block.result_phase * panels_ + panel) * panel_words();
        if (call_.result.shape.c - panel * panel_width >= panel_width) {
          multiply<2>(block, panel, inputs, filter, products);
          finish<2>(block, panel * panel_width, products);
        } else {
          multiply<1>(block, panel, inputs, filter, products);
          finish<1>(block, panel * panel_width, products);
        }
      }
    }
  }

  HWY_NOINLINE HWY_FLATTEN void stage(Block block, int phase, float* inputs) const {
    const int channels = call_.source.shape.c;
    const Real* source = call_.source.template as<Real>();
    const std::int64_t pitch = input_pitch_ * terms;
    Tile tile = block.first;
    for (int t = 0; t < block.groups * group_tiles; ++t) {
      Real* to = reinterpret_cast<Real*>(inputs) + t % group_tiles * width +
                 (t / group_tiles * steps_ * terms + phase * channels) * group_tiles;
      tile = transform_tiles<1>(
          tiling_, tile, [&](Tile at) HWY_ATTR { return source_patch(block, at, phase); }, source,
          channels, mix, [&](int c) { return to + c * group_tiles; }, pitch);
    }
  }

  /// Memory is read while the cores multiply, a tile at a time: during the first planes what this
  /// panel will write, and then, if it is the last, the next block's source. Gives the next tile.
  [[nodiscard]] Tile prefetch(Block block, std::int64_t panel, int plane, Tile tile) const {
    if (plane < group_tiles) {
      const auto patch = result_patch(block, tile);
      for (const View* view : {&call_.result, &call_.epilogue.addend}) {
        if (*view) patch.prefetch(view->as<Real>() + panel * panel_width, panel_width);
      }
    } else if (plane < 2 * group_tiles && panel == panels_ - 1) {
      for (int phase = 0; phase < source_phases(); ++phase) {
        source_patch(block, tile, phase).prefetch(call_.source.as<Real>(), call_.source.shape.c);
      }
    }
    return tiling_.after(tile);
  }

  template <int Vectors>
  HWY_NOINLINE HWY_FLATTEN void multiply(Block block, std::int64_t panel, const float* inputs,
                                         const float* filter, float* products) const {
    const std::int64_t plane_words = steps_ * panel_width;
    // The next plane's filters are fetched at an even pace while this one's are used.
    const int pace = hwy::DivCeil(panel_width, block.groups);
    Tile tile = block.first;
    for (int plane = 0; plane < planes; ++plane, filter += plane_words) {
      const float* input = inputs + plane * input_pitch_;
      const float* ahead = filter + plane_words;
      for (int group = 0; group < block.groups; ++group) {
        tile = prefetch(block, panel, plane, tile);
        Sums<Real, group_tiles, Vectors> sums;
        const float* row = filter;
        do {
          for (int step = 0; step < vector_steps; ++step, row += panel_width, ahead += pace) {
            __builtin_prefetch(ahead, 0, 2);
            sums.add(input + step, vector_steps, row);
          }
          input += group_tiles * vector_steps;
        } while (row != filter + plane_words);
        sums.store(products + plane * product_pitch_ + group * group_tiles * panel_width);
      }
    }
  }

  template <int Vectors>
  HWY_NOINLINE HWY_FLATTEN void finish(Block block, int channel, const float* products) const {
    constexpr int n = Form::outputs;
    Real* result = call_.result.template as<Real>();
    const float* biases = call_.bias.template as<float>();
    const VectorEpilogue<Real> epilogue(call_.epilogue);
    const std::int64_t pitch = product_pitch_;
    Tile tile = block.first;
    for (int t = 0; t < block.groups * group_tiles; ++t, tile = tiling_.after(tile)) {
      const auto patch = result_patch(block, tile);
      specialized(patch.whole(), [&](auto whole) HWY_ATTR {
        for (int c = 0; c < Vectors * width; c += width) {
          const Vec bias = biases ? Whole().load(biases + channel + c) : splat(0);
          const Line<n * n> square = transform<4>(collect<n>, [&](int i, int j) HWY_ATTR {
            const Vec sum = Whole().load(products + (4 * i + j) * pitch + t * panel_width + c);
            // This plane goes into every output once.
            return i == 1 && j == 1 ? hn::Add(sum, bias) : sum;
          });
          unrolled<n * n>([&](int i) HWY_ATTR {
            if (!whole && !patch.has(i / n, i % n)) return;
            const std::int64_t offset = patch.offset(i / n, i % n) + channel + c;
            Whole().store(epilogue(square[i], offset, Whole()), result + offset);
          });
        }
      });
    }
  }

  ConvOperands call_;
  bool transposed_;
  int source_step_;
  int result_step_;
  Tiling tiling_;
  std::int64_t steps_;  ///< Words that one sum runs over.
  std::int64_t panels_;
  std::int64_t groups_;
  std::int64_t blocks_;
  std::int64_t input_pitch_;
  std::int64_t product_pitch_;
  int workers_;
  std::shared_ptr<float[]> constant_filters_;
};

}  // namespace

std::optional<PreparedCall> prepare_convolution(const ConvOperands& call, bool transposed) {
  return prepare_form<Convolution>(call.source.dtype, call.geometry.stride, call, transposed);
}

}  // namespace vqood::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vqood::kernels::cpu {

HWY_EXPORT(prepare_convolution);

std::optional<PreparedCall> prepare_winograd(const ConvOperands& call, bool transposed) {
  return HWY_DYNAMIC_DISPATCH(prepare_convolution)(call, transposed);
}

}  // namespace vqood::kernels::cpu
#endif
