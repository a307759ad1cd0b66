// Compactness and separateness, and their gradient with respect to the codebook.

#include "kernels/cuda/sum_by_code.cuh"
#include "kernels/scalar_math.hpp"

namespace vqood::kernels::cuda {
namespace {

/// A warp takes one of a slice's two means.
__global__ void code_losses(const CodeLosses call) {
  const std::int64_t latents = call.distances.shape.slice_pixels();
  for (const std::int64_t item : warp_items(2 * std::int64_t{call.distances.shape.n})) {
    const std::int64_t slice = item / 2;
    const bool hinged = item % 2 == 1;
    const double sum = warp_total(latents, [&](std::int64_t latent) {
      const auto pair = Packs<float, 2>::load(call.distances, 2 * (slice * latents + latent));
      return hinged ? separateness_hinge(pair[0], pair[1]) : code_cost(pair[0], call.squared);
    });
    float* means = hinged ? call.separateness.as<float>() : call.compactness.as<float>();
    if (lane_index() == 0) means[slice] = static_cast<float>(sum / static_cast<double>(latents));
  }
}

/// A pick adds its pull times e - z to its code.
struct Pulls {
  static constexpr int picks_per_latent = 2;

  struct alignas(16) Pick {
    std::int64_t latent;
    int code;
    float pull;
  };

  CodeLossesGrad call;

  [[nodiscard]] __device__ Pick describe(std::int64_t pick, int code) const {
    return {pick / 2, code, code_pull(call, pick / 2, static_cast<int>(pick % 2))};
  }

  template <class Real>
  [[nodiscard]] __device__ auto at(int code, int channel) const {
    const std::int64_t dim = call.search.z.shape.c;
    const auto vector = Real::Floats::load(call.search.codebook, code * dim + channel);
    const auto* z = call.search.z.as<typename Real::Element>() + channel;
    return
        [=](const Pick pick) { return pick.pull * (vector - Real::load(z + pick.latent * dim)); };
  }
};

}  // namespace

void enqueue(const CodeLosses& call, Queue& queue) {
  queue.launch_warps(code_losses, 2 * std::int64_t{call.distances.shape.n}, call);
}

void enqueue(const CodeLossesGrad& call, Queue& queue) {
  sum_by_code(Pulls{call}, call.search.z.dtype, call.search.indices, call.dcodebook, queue);
}

}  // namespace vqood::kernels::cuda
