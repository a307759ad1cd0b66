// Vector quantisation with a straight-through gradient.

#include "kernels/cuda/packs.cuh"
#include "kernels/cuda/queue.cuh"
#include "kernels/scalar_math.hpp"

namespace vqood::kernels::cuda {
namespace {

template <class Real>
__device__ Real::Pack nearest_code(const View& codebook, const View& indices, const Place& place) {
  const std::int64_t code = indices.as<std::int32_t>()[2 * place.pixel];
  return Real::Floats::load(codebook, code * codebook.shape.c + place.channel);
}

/// A thread copies a pack of its latent's code. The codebook is small, and stays in the caches.
template <class Real>
__global__ void quantize(const Quantize call) {
  for (const std::int64_t index : thread_items(call.quantized.shape.size() / Real::width)) {
    const Place place = place_of<Real>(index, call.quantized.shape.c);
    Real::store(call.quantized, place.offset,
                nearest_code<Real>(call.codebook, call.indices, place));
  }
}

/// A thread adds both gradients of a pack. It looks the code up again, which costs less than
/// reading the quantized map and is not rounded.
template <class Real>
__global__ void quantize_grad(const QuantizeGrad call) {
  const NearestCodes& search = call.search;
  for (const std::int64_t index : thread_items(call.dz.shape.size() / Real::width)) {
    const Place place = place_of<Real>(index, call.dz.shape.c);
    typename Real::Pack dz;
    if (call.dquantized) dz = Real::load(call.dquantized, place.offset);
    if (call.dcommitment) {
      const auto z = Real::load(search.z, place.offset);
      const auto code = nearest_code<Real>(search.codebook, search.indices, place);
      dz = dz + commitment_pull(call, place.pixel) * (z - code);
    }
    Real::store(call.dz, place.offset, dz);
  }
}

}  // namespace

void enqueue(const Quantize& call, Queue& queue) {
  with_packs(call.quantized.dtype, call.quantized.shape.c, [&]<class Real>(Real) {
    queue.launch_threads(quantize<Real>, call.quantized.shape.size() / Real::width, call);
  });
}

void enqueue(const QuantizeGrad& call, Queue& queue) {
  with_packs(call.dz.dtype, call.dz.shape.c, [&]<class Real>(Real) {
    queue.launch_threads(quantize_grad<Real>, call.dz.shape.size() / Real::width, call);
  });
}

}  // namespace vqood::kernels::cuda
