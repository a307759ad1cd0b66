#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "kernels/calls.hpp"

namespace vqood::gpu {

/// Any of the three convolution calls, in cuDNN's terms: two of x, weight and y give the third.
struct Convolution {
  enum class Result : std::uint8_t { y, x, weight };

  Result result = Result::y;
  kernels::ConvGeometry geometry;
  View x;
  View weight;
  View y;
  View bias;
  kernels::Epilogue epilogue;
  bool constant_weight = false;

  /// Nothing for a call that is no convolution.
  static std::optional<Convolution> of(const kernels::Call& call);

  [[nodiscard]] DType real() const { return x.dtype; }
  [[nodiscard]] const View& output() const;
  /// Says all that the choice of a plan depends on.
  [[nodiscard]] std::string text() const;
};

}  // namespace vqood::gpu
