#pragma once

// One pixel's addressing of a memory (Gong et al. 2019), shared by the CPU and the CUDA kernels.
// `items.sum(term)` and `items.for_each(visit)` may skip the items whose weight is 0.

#include <cmath>
#include <cstdint>

#include "kernels/scalar_math.hpp"

namespace vqood::kernels {

inline constexpr float memory_epsilon = 1e-12F;

VQOOD_HOST_DEVICE inline float hard_shrink(float probability, float threshold) {
  const float excess = probability - threshold;
  return relu(excess) * probability / (std::fabs(excess) + memory_epsilon);
}

/// Writes the pixel's weights, and returns their entropy.
template <class T, class Items, class Probability>
VQOOD_HOST_DEVICE float address_pixel(const Address& call, std::int64_t pixel, const Items& items,
                                      const Probability& probability) {
  T* weights = call.weights.as<T>() + pixel * call.weights.shape.c;
  const auto shrunk = [&](int item) { return hard_shrink(probability(item), call.threshold); };
  const float total = items.sum(shrunk);
  return items.sum([&](int item) {
    const float weight = over_norm(shrunk(item), total);
    weights[item] = T(weight);
    return weight == 0 ? 0 : -weight * std::log(weight + memory_epsilon);
  });
}

/// The weights are a softmax over the items that are left, so the gradient needs no scores.
template <class T, class Items>
VQOOD_HOST_DEVICE void address_grad_pixel(const AddressGrad& call, std::int64_t pixel,
                                          const Items& items) {
  const std::int64_t first = pixel * call.weights.shape.c;
  const float dentropy = call.dentropy ? call.dentropy.as<float>()[pixel] : 0;
  const auto weight = [&](int item) {
    return static_cast<float>(call.weights.as<T>()[first + item]);
  };
  // The entropy's slope is -log w - 1, but a softmax passes on nothing that all items share.
  const auto weighted_slope = [&](int item) {
    if (weight(item) == 0) return 0.0F;
    const float direct =
        call.dweights ? static_cast<float>(call.dweights.as<T>()[first + item]) : 0;
    return weight(item) * (direct - dentropy * std::log(weight(item)));
  };
  // Rounded weights do not add up to 1.
  const float mean_slope = over_norm(items.sum(weighted_slope), items.sum(weight));
  items.for_each([&](int item) {
    call.dscores.as<T>()[first + item] = T(weighted_slope(item) - weight(item) * mean_slope);
  });
}

}  // namespace vqood::kernels
