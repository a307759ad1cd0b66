// Convolutions of codes, as sums of a table's rows.

#include "kernels/cuda/sum_by_code.cuh"
#include "kernels/geometry.hpp"

namespace vqood::kernels::cuda {
namespace {

/// A thread adds up one pack of the result. The table is small, and stays in the caches.
template <class Real>
__global__ void conv_lookup(const ConvLookup call) {
  const Lookup& lookup = call.lookup;
  const Shape& table = call.table.shape;
  // Of a transposed convolution's taps, only one in each stride reaches a pixel.
  const int step = lookup.transposed ? lookup.geometry.stride : 1;
  for (const std::int64_t index : thread_items(call.result.shape.size() / Real::width)) {
    const Place place = place_of<Real>(index, table.c);
    const Pixel pixel = pixel_at(call.result.shape, place.pixel);
    const int first_down = (pixel.row + lookup.geometry.pad) % step;
    const int first_across = (pixel.column + lookup.geometry.pad) % step;
    typename Real::Pack sum;
    if (call.bias) sum = Real::Floats::load(call.bias, place.channel);
    for (int down = first_down; down < table.h; down += step) {
      for (int across = first_across; across < table.w; across += step) {
        const std::int64_t source = across_tap(lookup.geometry, !lookup.transposed,
                                               lookup.indices.shape, pixel, down, across);
        if (source == no_pixel) continue;
        const std::int64_t code = lookup.indices.as<std::int32_t>()[2 * source];
        const std::int64_t row = (code * table.h + down) * table.w + across;
        sum = sum + Real::load(call.table, row * table.c + place.channel);
      }
    }
    Real::store(call.result, place.offset, apply_epilogue<Real>(call.epilogue, place.offset, sum));
  }
}

/// To each tap of its code, a latent adds the gradient of the pixel that the tap joins it to.
struct TapGradients {
  static constexpr int picks_per_latent = 1;

  /// With its coordinates, so that they are divided out once and not for each pack.
  struct alignas(16) Pick {
    int slice;
    int row;
    int column;
    int code;
  };

  ConvLookupGrad call;

  [[nodiscard]] __device__ Pick describe(std::int64_t latent, int code) const {
    const Pixel pixel = pixel_at(call.lookup.indices.shape, latent);
    return {static_cast<int>(pixel.slice), pixel.row, pixel.column, code};
  }

  template <class Real>
  [[nodiscard]] __device__ auto at(int /*code*/, int column) const {
    const Shape& table = call.dtable.shape;
    const int tap = column / table.c;
    const int down = tap / table.w;
    const int across = tap % table.w;
    const int channel = column % table.c;
    return [this, down, across, channel](const Pick pick) {
      const Shape& result = call.dresult.shape;
      const std::int64_t pixel = across_tap(call.lookup.geometry, call.lookup.transposed, result,
                                            {pick.slice, pick.row, pick.column}, down, across);
      return pixel == no_pixel ? typename Real::Pack{}
                               : Real::load(call.dresult, pixel * result.c + channel);
    };
  }
};

}  // namespace

void enqueue(const ConvLookup& call, Queue& queue) {
  with_packs(call.result.dtype, call.result.shape.c, [&]<class Real>(Real) {
    queue.launch_threads(conv_lookup<Real>, call.result.shape.size() / Real::width, call);
  });
}

void enqueue(const ConvLookupGrad& call, Queue& queue) {
  sum_by_code(TapGradients{call}, call.dresult.dtype, call.lookup.indices, call.dtable, queue);
}

}  // namespace vqood::kernels::cuda
