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

}  // namespace vqood::kernels::cpu
