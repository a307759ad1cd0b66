#pragma once

#include <fmt/format.h>

#include <string>

#include "kernels/calls.hpp"
#include "tests/kernels/trial.hpp"

namespace vqood::testing {

/// The shapes of a convolution with a square filter.
struct Layer {
  int size;
  kernels::ConvGeometry geometry;
  Shape x;
  int y_channels;

  [[nodiscard]] Shape weight() const { return {y_channels, size, size, x.c}; }
  [[nodiscard]] Shape y() const {
    const auto extent = [&](int e) { return (e + 2 * geometry.pad - size) / geometry.stride + 1; };
    return {x.n, extent(x.h), extent(x.w), y_channels};
  }
  [[nodiscard]] std::string text() const {
    return fmt::format("{0}x{0} of {1} to {2}", size, to_text(x), y_channels);
  }
};

}  // namespace vqood::testing
