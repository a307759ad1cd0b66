// A ConvTranspose to a few channels, which by themselves would leave most lanes idle. Here the
// lanes hold a whole row of the filter: for one row of the result, each column of the source gets
// its share for every tap and channel, and each pixel then adds up the shares of its neighbours.

#include "kernels/cpu/thin_transpose.hpp"

#include <omp.h>

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/thin_transpose.cpp"
#include <hwy/foreach_target.h>
// Only after foreach_target.h:
#include <hwy/highway.h>

#include "kernels/cpu/convolution-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace vqood::kernels::cpu::HWY_NAMESPACE {
namespace {

/// A column's shares, by tap and channel.
constexpr int share_lanes = 4 * most_thin_channels;
constexpr int share_vectors = share_lanes / width;
/// The columns whose shares are in registers together.
constexpr int group_columns = least_thin_width / share_vectors;

template <class Real, class Form>
class ThinTranspose {
  static constexpr int terms = Words<Real>::terms;

 public:
  explicit ThinTranspose(const ConvOperands& call)
      : call_(call),
        steps_(call.source.shape.c / terms),
        share_words_((call.source.shape.w + 2L) * panel_width),
        worker_words_(worker_pitch(share_words_ + (call.result.shape.w + 1L) * most_thin_channels)),
        workers_(omp_get_max_threads()) {}

  [[nodiscard]] std::size_t workspace_bytes() const {
    return (filter_words() + workers_ * worker_words_) * sizeof(float);
  }

  void operator()(std::byte* workspace) const {
    auto* filter = reinterpret_cast<float*>(workspace);
    pack(reinterpret_cast<Real*>(workspace));
    const Shape shape = call_.result.shape;
#pragma omp parallel for schedule(dynamic, 16) \
    num_threads(std::min(workers_, omp_get_max_threads()))
    for (int row = 0; row < shape.n * shape.h; ++row) {
      float* shares = filter + filter_words() + omp_get_thread_num() * worker_words_;
      // A column of zeros on either side stands for the padding.
      std::fill_n(shares, panel_width, 0.0F);
      std::fill_n(shares + share_words_ - panel_width, panel_width, 0.0F);
      multiply(row / shape.h, row % shape.h, filter, shares + panel_width);
      finish(row, shares, shares + share_words_);
    }
  }

 private:
  [[nodiscard]] std::int64_t filter_words() const { return Form::size * steps_ * share_lanes; }

  /// Lays the flipped filter out as [row][step][tap][channel] words.
  void pack(Real* filter) const {
    constexpr int all_taps = Form::size * Form::size;
    const Shape shape = call_.weight.shape;
    const float* weight = call_.weight.template as<float>();
    std::fill_n(filter, filter_words() * terms, Real(0.0F));
    for (int from = 0; from < shape.n; ++from) {
      for (int tap = all_taps - 1; tap >= 0; --tap) {
        const std::int64_t word = (tap / Form::size * steps_ + from / terms) * share_lanes +
                                  tap % Form::size * most_thin_channels;
        for (int c = 0; c < shape.c; ++c)
          filter[(word + c) * terms + from % terms] = Real(*weight++);
      }
    }
  }

  HWY_NOINLINE HWY_FLATTEN void multiply(std::int64_t slice, int row, const float* filter,
                                         float* shares) const {
    const Shape shape = call_.source.shape;
    const int phase = row % Form::stride;
    for (int next = 0; next < shape.w; next += group_columns) {
      // The last group overlaps the one before it rather than run past the row.
      const int column = std::min(next, shape.w - group_columns);
      Sums<Real, group_columns, share_vectors> sums;
      for (int i = 0; i < Form::taps; ++i) {
        const int from = row / Form::stride + phase + i - 1;
        if (from < 0 || from >= shape.h) continue;
        const float* source = call_.source.template as<float>() +
                              ((slice * shape.h + from) * shape.w + column) * steps_;
        const float* taps = filter + (phase + i * Form::stride) * steps_ * share_lanes;
        for (std::int64_t step = 0; step < steps_; ++step) {
          __builtin_prefetch(source + shape.w * steps_ + step * group_columns, 0, 2);
          sums.add(source + step, steps_, taps + step * share_lanes);
        }
      }
      sums.store(shares + column * panel_width);
    }
  }

  HWY_NOINLINE HWY_FLATTEN void finish(std::int64_t row, const float* shares, float* pixels) const {
    const hn::CappedTag<float, most_thin_channels> pixel;
    const Shape shape = call_.result.shape;
    const auto bias =
        call_.bias ? hn::LoadN(pixel, call_.bias.template as<float>(), shape.c) : hn::Zero(pixel);
    for (int column = 0; column < shape.w; ++column) {
      const int phase = column % Form::stride;
      auto sum = bias;
      unrolled<Form::taps>([&](int j) HWY_ATTR {
        const float* share = shares + (column / Form::stride + phase + j) * panel_width;
        sum =
            hn::Add(sum, hn::LoadU(pixel, share + (phase + j * Form::stride) * most_thin_channels));
      });
      // The next pixel overwrites the lanes that are to spare.
      hn::StoreU(sum, pixel, pixels + column * shape.c);
    }
    const VectorEpilogue<Real> epilogue(call_.epilogue);
    const std::int64_t size = shape.w * shape.c;
    Real* result = call_.result.template as<Real>() + row * size;
    for_each_vector(0, size, [&](std::int64_t i, auto memory) HWY_ATTR {
      memory.store(epilogue(memory.load(pixels + i), row * size + i, memory), result + i);
    });
  }

  ConvOperands call_;
  std::int64_t steps_;  ///< Words in a pixel of the source.
  std::int64_t share_words_;
  std::int64_t worker_words_;
  int workers_;
};

}  // namespace

std::optional<PreparedCall> prepare_thin(const ConvOperands& call) {
  if (share_lanes > panel_width) return std::nullopt;
  return prepare_form<ThinTranspose>(call.source.dtype, call.geometry.stride, call);
}

}  // namespace vqood::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vqood::kernels::cpu {

HWY_EXPORT(prepare_thin);

std::optional<PreparedCall> prepare_thin_transpose(const ConvOperands& call) {
  return HWY_DYNAMIC_DISPATCH(prepare_thin)(call);
}

}  // namespace vqood::kernels::cpu
#endif
