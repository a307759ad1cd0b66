// What scoring reads of the feature maps, which are too large to be copied to the host.

#include "kernels/cuda/channel_strip.cuh"
#include "kernels/geometry.hpp"

namespace vqood::kernels::cuda {
namespace {

/// A thread takes a pixel. Most lie outside the region, and read only the mask.
template <class Real>
__global__ void pixel_distance(const PixelDistance call) {
  const Shape& shape = call.block.features.shape;
  for (const std::int64_t pixel : thread_items(shape.pixels())) {
    float sum = 0;
    if (touches_mask(call.block.mask, pixel_at(shape, pixel))) {
      for (const std::int64_t at : Steps{pixel * shape.c, (pixel + 1) * shape.c, Real::width}) {
        const auto gap = Real::load(call.block.features, at) - Real::load(call.block.reference, at);
        sum = add_dot(sum, gap, gap);
      }
    }
    call.distances.as<float>()[pixel] = std::sqrt(sum);
  }
}

/// A block takes a band, and a thread its strip of that.
template <class Real>
__global__ void masked_moments(const MaskedMoments call) {
  const int channels = call.x.shape.c;
  const std::int64_t band = blockIdx.x;
  const PixelRange pixels = pixels_of_band(call.x.shape, call.sums.shape.h, band);
  const ChannelStrip<Real> strip({1, 1, static_cast<int>(pixels.end - pixels.first), channels}, 0,
                                 1);
  typename Real::Pack sum;
  typename Real::Pack squares;
  strip.for_each_offset([&](std::int64_t offset) {
    if (call.mask.as<float>()[pixels.first + static_cast<int>(offset) / channels] == 0) return;
    const auto value = Real::load(call.x, pixels.first * channels + offset);
    sum = sum + value;
    squares = squares + value * value;
  });
  const auto into = [&](const View& totals) {
    return [row = totals.as<float>() + band * channels](int channel, float total) {
      row[channel] = total;
    };
  };
  strip.reduce(sum, into(call.sums));
  strip.reduce(squares, into(call.squares));
}

}  // namespace

void enqueue(const PixelDistance& call, Queue& queue) {
  const View& features = call.block.features;
  with_packs(features.dtype, features.shape.c, [&]<class Real>(Real) {
    queue.launch_threads(pixel_distance<Real>, features.shape.pixels(), call);
  });
}

void enqueue(const MaskedMoments& call, Queue& queue) {
  with_packs(call.x.dtype, call.x.shape.c, [&]<class Real>(Real) {
    queue.launch(masked_moments<Real>,
                 ChannelStrip<Real>::grid(call.sums.shape.pixels(), call.x.shape), call);
  });
}

}  // namespace vqood::kernels::cuda
