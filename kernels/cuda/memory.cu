// Addressing a memory. A warp takes a pixel, whose items it goes over several times: they are a few
// KiB, and stay in the caches.

#include "kernels/cuda/queue.cuh"
#include "kernels/memory_math.hpp"

namespace vqood::kernels::cuda {
namespace {

template <class T>
__device__ float greatest_of(const T* scores, const WarpItems& items) {
  auto greatest = static_cast<float>(scores[0]);
  items.for_each(
      [&](int item) { greatest = std::fmax(greatest, static_cast<float>(scores[item])); });
  for (int mask = 1; mask < warp_threads; mask *= 2) {
    greatest = std::fmax(greatest, shuffle_xor(greatest, mask));
  }
  return greatest;
}

template <class T>
__global__ void address(const Address call) {
  const WarpItems items{call.scores.shape.c};
  for (const std::int64_t pixel : warp_items(call.scores.shape.pixels())) {
    const T* scores = call.scores.as<T>() + pixel * items.count;
    const float greatest = greatest_of(scores, items);
    const auto power = [&](int item) {
      return std::exp(static_cast<float>(scores[item]) - greatest);
    };
    const float share = 1 / items.sum(power);
    const float entropy =
        address_pixel<T>(call, pixel, items, [&](int item) { return share * power(item); });
    if (lane_index() == 0) call.entropy.as<float>()[pixel] = entropy;
  }
}

template <class T>
__global__ void address_grad(const AddressGrad call) {
  for (const std::int64_t pixel : warp_items(call.weights.shape.pixels())) {
    address_grad_pixel<T>(call, pixel, WarpItems{call.weights.shape.c});
  }
}

}  // namespace

void enqueue(const Address& call, Queue& queue) {
  with_real_type(call.scores.dtype, [&]<class T>(T) {
    queue.launch_warps(address<T>, call.scores.shape.pixels(), call);
  });
}

void enqueue(const AddressGrad& call, Queue& queue) {
  with_real_type(call.weights.dtype, [&]<class T>(T) {
    queue.launch_warps(address_grad<T>, call.weights.shape.pixels(), call);
  });
}

}  // namespace vqood::kernels::cuda
