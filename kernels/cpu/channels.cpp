#include <algorithm>
#include <cstring>

#include "kernels/cpu/kernels.hpp"
#include "kernels/cpu/parallel.hpp"

namespace vqood::kernels::cpu {

namespace {

void copy_channels(const View& from, int from_first, const View& to, int to_first, int count,
                   std::int64_t pixel) {
  const std::size_t size = size_of(to.dtype);
  std::memcpy(to.as<std::byte>() + (pixel * to.shape.c + to_first) * size,
              from.as<std::byte>() + (pixel * from.shape.c + from_first) * size, count * size);
}

}  // namespace

void run(const Concat& call) {
  parallel_each(call.y.shape.pixels(), call.y.shape.c, [&](std::int64_t pixel) {
    copy_channels(call.left, 0, call.y, 0, call.left.shape.c, pixel);
    copy_channels(call.right, 0, call.y, call.left.shape.c, call.right.shape.c, pixel);
  });
}

void run(const SliceChannels& call) {
  parallel_each(call.y.shape.pixels(), call.y.shape.c, [&](std::int64_t pixel) {
    copy_channels(call.x, call.first, call.y, 0, call.y.shape.c, pixel);
  });
}

void run(const SwapOuterAxes& call) {
  const auto [n, h, w, c] = call.x.shape;
  const std::int64_t taps = call.x.shape.slice_pixels();
  // Rows of x are taken a cache line of y at a time.
  constexpr int band = 16;
  parallel_each((n + band - 1) / band * taps, std::int64_t{band} * c, [&](std::int64_t task) {
    const std::int64_t tap = task % taps;
    const std::int64_t first = task / taps * band;
    for (std::int64_t column = 0; column < c; ++column) {
      for (std::int64_t row = first; row < std::min<std::int64_t>(first + band, n); ++row) {
        call.y.as<float>()[(column * taps + tap) * n + row] =
            call.x.as<float>()[(row * taps + tap) * c + column];
      }
    }
  });
}

}  // namespace vqood::kernels::cpu
