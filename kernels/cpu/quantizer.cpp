// What follows the codebook search: the quantized map, the code losses and their gradients.

#include <algorithm>

#include "kernels/cpu/kernels.hpp"
#include "kernels/cpu/parallel.hpp"
#include "kernels/scalar_math.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/quantizer.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace vqood::kernels::cpu::HWY_NAMESPACE {
namespace {

const float* code_of(const View& codebook, const View& indices, std::int64_t latent) {
  return codebook.as<float>() + std::int64_t{indices.as<int>()[2 * latent]} * codebook.shape.c;
}

void quantize(const Quantize& call) {
  const std::int64_t dim = call.codebook.shape.c;
  with_real_type(call.quantized.dtype, [&]<class T>(T) {
    parallel_each(call.quantized.shape.pixels(), dim, [&](std::int64_t latent) {
      const float* code = code_of(call.codebook, call.indices, latent);
      T* quantized = call.quantized.as<T>() + latent * dim;
      for_each_vector(0, dim, [&](std::int64_t k, auto memory) {
        memory.store(memory.load(code + k), quantized + k);
      });
    });
  });
}

void quantize_grad(const QuantizeGrad& call) {
  const NearestCodes& search = call.search;
  const std::int64_t dim = search.z.shape.c;
  with_real_type(call.dz.dtype, [&]<class T>(T) {
    parallel_each(search.z.shape.pixels(), 3 * dim, [&](std::int64_t latent) {
      const float* code = code_of(search.codebook, search.indices, latent);
      const T* z = search.z.as<T>();
      const T* dquantized = call.dquantized.as<T>();
      T* dz = call.dz.as<T>();
      const Vec pull = splat(commitment_pull(call, latent));
      for_each_vector(0, dim, [&](std::int64_t k, auto memory) {
        const std::int64_t i = latent * dim + k;
        const Vec straight = dquantized ? memory.load(dquantized + i) : splat(0);
        const Vec away = hn::Sub(memory.load(z + i), memory.load(code + k));
        memory.store(hn::MulAdd(pull, away, straight), dz + i);
      });
    });
  });
}

/// Sums the columns [first, last) of the codebook's gradient over all latents, in their order.
template <class T>
void sum_by_code(const CodeLossesGrad& call, const float* pulls, std::int64_t first,
                 std::int64_t last) {
  const NearestCodes& search = call.search;
  const std::int64_t dim = search.z.shape.c;
  const float* codebook = search.codebook.as<float>();
  auto* dcodebook = call.dcodebook.as<float>();
  for (std::int64_t code = 0; code < search.codebook.shape.n; ++code) {
    std::fill(dcodebook + code * dim + first, dcodebook + code * dim + last, 0.0F);
  }
  for (std::int64_t winner = 0; winner < 2 * search.z.shape.pixels(); ++winner) {
    if (pulls[winner] == 0) continue;
    const Vec pull = splat(pulls[winner]);
    const T* z = search.z.as<T>() + winner / 2 * dim;
    const std::int64_t row = search.indices.as<int>()[winner] * dim;
    for_each_vector(first, last, [&](std::int64_t k, auto memory) {
      const Vec away = hn::Sub(memory.load(codebook + row + k), memory.load(z + k));
      memory.store(hn::MulAdd(pull, away, memory.load(dcodebook + row + k)), dcodebook + row + k);
    });
  }
}

void code_losses_grad(const CodeLossesGrad& call, std::byte* workspace) {
  const Shape& latents = call.search.z.shape;
  auto* pulls = reinterpret_cast<float*>(workspace);
  parallel_each(2 * latents.pixels(), 16, [&](std::int64_t winner) {
    pulls[winner] = code_pull(call, winner / 2, static_cast<int>(winner % 2));
  });
  // Threads own columns, not codes: that stays balanced when one code takes most latents.
  const std::int64_t share = (latents.c - 1) / omp_get_max_threads() + 1;
  const auto band = static_cast<std::int64_t>(hwy::RoundUpTo(share, 32));
  parallel_each((latents.c - 1) / band + 1, band * latents.pixels(), [&](std::int64_t i) {
    with_real_type(call.search.z.dtype, [&]<class T>(T) {
      sum_by_code<T>(call, pulls, i * band, std::min<std::int64_t>((i + 1) * band, latents.c));
    });
  });
}

}  // namespace
}  // namespace vqood::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vqood::kernels::cpu {

VQOOD_DISPATCH(Quantize, quantize)
VQOOD_DISPATCH(QuantizeGrad, quantize_grad)
VQOOD_DISPATCH_WITH_WORKSPACE(CodeLossesGrad, code_losses_grad)

std::size_t workspace_bytes(const CodeLossesGrad& call) {
  return call.search.distances.bytes();
}

void run(const CodeLosses& call) {
  const std::int64_t latents = call.distances.shape.slice_pixels();
  parallel_each(call.distances.shape.n, 4 * latents, [&](std::int64_t slice) {
    const float* distances = call.distances.as<float>() + 2 * slice * latents;
    double compactness = 0;
    double separateness = 0;
    for (std::int64_t i = 0; i < 2 * latents; i += 2) {
      compactness += code_cost(distances[i], call.squared);
      separateness += separateness_hinge(distances[i], distances[i + 1]);
    }
    const auto count = static_cast<double>(latents);
    call.compactness.as<float>()[slice] = static_cast<float>(compactness / count);
    call.separateness.as<float>()[slice] = static_cast<float>(separateness / count);
  });
}

}  // namespace vqood::kernels::cpu
#endif
