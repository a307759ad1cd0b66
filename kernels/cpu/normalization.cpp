// Kernels that work channel by channel: batch normalisation, and the sum behind a bias gradient.

#include <algorithm>

#include "kernels/cpu/kernels.hpp"
#include "kernels/cpu/parallel.hpp"
#include "kernels/scalar_math.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/normalization.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace vqood::kernels::cpu::HWY_NAMESPACE {
namespace {

/// A sum is split into this many parts whatever the number of threads, so that its order is fixed.
constexpr std::int64_t sum_parts = 64;

/// Adds up two quantities for each channel. add(offset, channel, memory, first, second) adds one
/// pixel's share to two vectors; finish(channel, first, second) gets the totals.
template <class Add, class Finish>
void sum_over_pixels(const Shape& shape, std::byte* workspace, Add add, Finish finish) {
  // A tile stays in the first-level cache while each vector of channels walks down it.
  const std::int64_t tile = std::clamp(8192 / shape.c, 8, 128);
  const std::int64_t channels = shape.c;
  auto* parts = reinterpret_cast<float*>(workspace);
  parallel_each(sum_parts, shape.size() / sum_parts, [&](std::int64_t part) {
    float* firsts = parts + 2 * part * channels;
    float* seconds = firsts + channels;
    std::fill_n(firsts, 2 * channels, 0.0F);
    const std::int64_t end = shape.pixels() * (part + 1) / sum_parts;
    for (std::int64_t top = shape.pixels() * part / sum_parts; top < end; top += tile) {
      for_each_vector(0, channels, [&](std::int64_t channel, auto memory) {
        Vec first = splat(0);
        Vec second = splat(0);
        for (std::int64_t pixel = top; pixel < std::min(top + tile, end); ++pixel) {
          add(pixel * channels + channel, channel, memory, first, second);
        }
        memory.store(hn::Add(first, memory.load(firsts + channel)), firsts + channel);
        memory.store(hn::Add(second, memory.load(seconds + channel)), seconds + channel);
      });
    }
  });
  for (int channel = 0; channel < channels; ++channel) {
    double first = 0;
    double second = 0;
    for (std::int64_t part = 0; part < sum_parts; ++part) {
      first += parts[2 * part * channels + channel];
      second += parts[(2 * part + 1) * channels + channel];
    }
    finish(channel, first, second);
  }
}

/// Calls body(offset, channel, memory) for each vector of channels of each pixel.
template <class Body>
void map_pixels(const Shape& shape, const Body& body) {
  parallel_for(shape.pixels(), 2L * shape.c, [&](std::int64_t begin, std::int64_t end) {
    // A copy, which the compiler can keep in registers although the stores may alias anything.
    const Body local = body;
    const std::int64_t channels = shape.c;
    for (std::int64_t pixel = begin; pixel < end; ++pixel) {
      for_each_vector(0, channels, [&](std::int64_t channel, auto memory) {
        local(pixel * channels + channel, channel, memory);
      });
    }
  });
}

void channel_sum(const ChannelSum& call, std::byte* workspace) {
  with_real_type(call.x.dtype, [&]<class T>(T) {
    sum_over_pixels(
        call.x.shape, workspace,
        [x = call.x.as<T>()](std::int64_t i, std::int64_t, auto memory, Vec& sum, Vec&) {
          sum = hn::Add(sum, memory.load(x + i));
        },
        [&](int channel, double sum, double) {
          call.sums.as<float>()[channel] = static_cast<float>(sum);
        });
  });
}

void batch_statistics(const BatchStatistics& call, std::byte* workspace) {
  with_real_type(call.x.dtype, [&]<class T>(T) {
    const Shape& shape = call.x.shape;
    const T* x = call.x.as<T>();
    // Measuring from a typical pixel keeps the variance from cancelling.
    const T* origin = x + (std::int64_t{shape.h / 2} * shape.w + shape.w / 2) * shape.c;
    sum_over_pixels(
        shape, workspace,
        [=](std::int64_t i, std::int64_t channel, auto memory, Vec& sum, Vec& square_sum) {
          const Vec offset = hn::Sub(memory.load(x + i), memory.load(origin + channel));
          sum = hn::Add(sum, offset);
          square_sum = hn::MulAdd(offset, offset, square_sum);
        },
        [&](int channel, double sum, double square_sum) {
          finish_statistics(call, channel, static_cast<float>(origin[channel]), sum, square_sum);
        });
  });
}

void normalize(const Normalize& call, std::byte* workspace) {
  auto* gain = reinterpret_cast<float*>(workspace);
  for (int channel = 0; channel < call.x.shape.c; ++channel) {
    gain[channel] = norm_gain(call.norm, channel);
  }
  const float* mean = call.norm.mean.as<float>();
  const float* bias = call.norm.bias.as<float>();
  with_real_type(call.x.dtype, [&]<class T>(T) {
    const T* x = call.x.as<T>();
    T* y = call.y.as<T>();
    const VectorEpilogue<T> epilogue(call.epilogue);
    map_pixels(call.x.shape, [=](std::int64_t i, std::int64_t channel, auto memory) {
      const Vec centred = hn::Sub(memory.load(x + i), memory.load(mean + channel));
      const Vec value =
          hn::MulAdd(centred, memory.load(gain + channel), memory.load(bias + channel));
      memory.store(epilogue(value, i, memory), y + i);
    });
  });
}

void parameter_grad(const NormalizeParameterGrad& call, std::byte* workspace) {
  const float* mean = call.norm.mean.as<float>();
  with_real_type(call.x.dtype, [&]<class T>(T) {
    const T* x = call.x.as<T>();
    const T* dy = call.dy.as<T>();
    sum_over_pixels(
        call.x.shape, workspace,
        [=](std::int64_t i, std::int64_t channel, auto memory, Vec& sum, Vec& weighted_sum) {
          const Vec gradient = memory.load(dy + i);
          const Vec centred = hn::Sub(memory.load(x + i), memory.load(mean + channel));
          sum = hn::Add(sum, gradient);
          weighted_sum = hn::MulAdd(gradient, centred, weighted_sum);
        },
        [&](int channel, double sum, double weighted_sum) {
          call.dbias.as<float>()[channel] = static_cast<float>(sum);
          call.dweight.as<float>()[channel] =
              static_cast<float>(weighted_sum) * inverse_deviation(call.norm, channel);
        });
  });
}

void input_grad(const NormalizeInputGrad& call, std::byte* workspace) {
  const int channels = call.x.shape.c;
  auto* gain = reinterpret_cast<float*>(workspace);
  float* slope = gain + channels;
  float* offset = slope + channels;
  for (int channel = 0; channel < channels; ++channel) {
    const NormGradTerms terms = norm_grad_terms(call, channel);
    gain[channel] = terms.gain;
    slope[channel] = terms.slope;
    offset[channel] = terms.offset;
  }
  const float* mean = call.norm.mean.as<float>();
  with_real_type(call.x.dtype, [&]<class T>(T) {
    const T* x = call.x.as<T>();
    const T* dy = call.dy.as<T>();
    T* dx = call.dx.as<T>();
    map_pixels(call.x.shape, [=](std::int64_t i, std::int64_t channel, auto memory) {
      const Vec centred = hn::Sub(memory.load(x + i), memory.load(mean + channel));
      const Vec rest =
          hn::MulAdd(centred, memory.load(slope + channel), memory.load(offset + channel));
      memory.store(hn::MulAdd(memory.load(dy + i), memory.load(gain + channel), rest), dx + i);
    });
  });
}

}  // namespace
}  // namespace vqood::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vqood::kernels::cpu {

VQOOD_DISPATCH_WITH_WORKSPACE(ChannelSum, channel_sum)
VQOOD_DISPATCH_WITH_WORKSPACE(BatchStatistics, batch_statistics)
VQOOD_DISPATCH_WITH_WORKSPACE(Normalize, normalize)
VQOOD_DISPATCH_WITH_WORKSPACE(NormalizeParameterGrad, parameter_grad)
VQOOD_DISPATCH_WITH_WORKSPACE(NormalizeInputGrad, input_grad)

void run(const FoldNorm& call) {
  parallel_each(call.weight.shape.size(), 16, [&](std::int64_t i) { fold_norm_element(call, i); });
}

namespace {

constexpr std::int64_t partial_sums = 2 * HWY_NAMESPACE::sum_parts;

std::size_t floats_per_channel(const View& x, std::int64_t count) {
  return count * x.shape.c * sizeof(float);
}

}  // namespace

std::size_t workspace_bytes(const ChannelSum& call) {
  return floats_per_channel(call.x, partial_sums);
}
std::size_t workspace_bytes(const BatchStatistics& call) {
  return floats_per_channel(call.x, partial_sums);
}
std::size_t workspace_bytes(const NormalizeParameterGrad& call) {
  return floats_per_channel(call.x, partial_sums);
}
std::size_t workspace_bytes(const Normalize& call) {
  return floats_per_channel(call.x, 1);
}
std::size_t workspace_bytes(const NormalizeInputGrad& call) {
  return floats_per_channel(call.x, 3);
}

}  // namespace vqood::kernels::cpu
#endif
