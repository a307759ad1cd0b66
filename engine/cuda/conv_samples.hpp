#pragma once

// A few elements of a convolution's result, worked out on the host.

#include <cstdint>
#include <span>
#include <vector>

#include "engine/cuda/convolution.hpp"

namespace vqood::gpu {

/// A tensor whose values repeat, so that the host need not hold it all. An absent one is all 0.
struct Periodic {
  /// A prime, so that it lines up with no axis.
  static constexpr std::int64_t period = 16381;

  Shape shape;
  std::vector<float> values;  ///< One period, or the whole of a smaller tensor.

  double operator[](std::int64_t i) const { return values.empty() ? 0 : values[i % period]; }
  [[nodiscard]] double at(int n, int row, int column, int channel) const {
    return (*this)[((std::int64_t{n} * shape.h + row) * shape.w + column) * shape.c + channel];
  }
};

struct PeriodicOperands {
  Periodic x;
  Periodic weight;
  Periodic y;
  Periodic bias;
  Periodic addend;
};

class ConvSamples {
 public:
  ConvSamples(const Convolution& conv, const PeriodicOperands& operands);

  /// Where in the result they lie: at both ends, and at random.
  [[nodiscard]] const std::vector<std::int64_t>& places() const { return places_; }
  /// The greatest difference, over the size of the numbers involved. Infinite for a NaN.
  [[nodiscard]] double discrepancy(std::span<const float> actual) const;

 private:
  std::vector<std::int64_t> places_;
  std::vector<double> expected_;
  double scale_;
};

}  // namespace vqood::gpu
