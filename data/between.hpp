#pragma once

#include <algorithm>

namespace vqood {

/// Where a coordinate falls between two neighbouring pixels of an axis.
struct Between {
  Between(float position, int size) {
    const float inside = std::clamp(position, 0.0F, static_cast<float>(size - 1));
    low = static_cast<int>(inside);
    high = std::min(low + 1, size - 1);
    weight = inside - static_cast<float>(low);
  }
  [[nodiscard]] int nearest() const { return weight < 0.5F ? low : high; }
  [[nodiscard]] float mix(float at_low, float at_high) const {
    return at_low + weight * (at_high - at_low);
  }

  int low;
  int high;
  float weight;
};

}  // namespace vqood
