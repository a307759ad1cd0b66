#pragma once

// Which pixels a call pairs or groups, shared by the CPU and the CUDA kernels.

#include <algorithm>
#include <cstdint>

#include "kernels/calls.hpp"

namespace vqood::kernels {

struct Pixel {
  std::int64_t slice = 0;
  int row = 0;
  int column = 0;
};

inline constexpr std::int64_t no_pixel = -1;

VQOOD_HOST_DEVICE inline Pixel pixel_at(const Shape& shape, std::int64_t index) {
  const std::int64_t slice = index / shape.slice_pixels();
  const auto rest = static_cast<int>(index - slice * shape.slice_pixels());
  return {slice, rest / shape.w, rest % shape.w};
}

/// no_pixel for one that lies outside.
VQOOD_HOST_DEVICE inline std::int64_t index_of(const Shape& shape, const Pixel& pixel) {
  const bool inside =
      pixel.row >= 0 && pixel.row < shape.h && pixel.column >= 0 && pixel.column < shape.w;
  return inside ? (pixel.slice * shape.h + pixel.row) * shape.w + pixel.column : no_pixel;
}

/// Whether a mask is not 0 at a pixel or at one of its eight neighbours.
VQOOD_HOST_DEVICE inline bool touches_mask(const View& mask, const Pixel& pixel) {
  for (int row = pixel.row - 1; row <= pixel.row + 1; ++row) {
    for (int column = pixel.column - 1; column <= pixel.column + 1; ++column) {
      const std::int64_t index = index_of(mask.shape, {pixel.slice, row, column});
      if (index != no_pixel && mask.as<float>()[index] != 0) return true;
    }
  }
  return false;
}

struct PixelRange {
  std::int64_t first = 0;
  std::int64_t end = 0;
};

/// Each slice is cut into `bands` of rows, and all of them are numbered through.
VQOOD_HOST_DEVICE inline PixelRange pixels_of_band(const Shape& shape, int bands,
                                                   std::int64_t band) {
  return {shape.h * band / bands * shape.w, shape.h * (band + 1) / bands * shape.w};
}

/// The pixel on a convolution's other side, of shape `other`, that a tap joins to `pixel`; or
/// no_pixel. The finer side is a Conv's source and a ConvTranspose's result.
VQOOD_HOST_DEVICE inline std::int64_t across_tap(const ConvGeometry& geometry, bool other_is_finer,
                                                 const Shape& other, const Pixel& pixel,
                                                 int tap_row, int tap_column) {
  const auto across = [&](int position, int tap) {
    if (other_is_finer) return position * geometry.stride - geometry.pad + tap;
    const int strides = position + geometry.pad - tap;
    return strides % geometry.stride == 0 ? strides / geometry.stride : -1;
  };
  return index_of(other,
                  {pixel.slice, across(pixel.row, tap_row), across(pixel.column, tap_column)});
}

/// The first and last row and column of some pixels; as it stands, of none.
struct Bounds {
  int top = INT32_MAX;
  int left = INT32_MAX;
  int bottom = -1;
  int right = -1;

  VQOOD_HOST_DEVICE void include(const Bounds& other) {
    top = std::min(top, other.top);
    left = std::min(left, other.left);
    bottom = std::max(bottom, other.bottom);
    right = std::max(right, other.right);
  }

  VQOOD_HOST_DEVICE void store(const View& boxes, std::int64_t slice) const {
    boxes.as<Box>()[slice] =
        bottom < 0 ? Box{} : Box{top, left, bottom - top + 1, right - left + 1};
  }
};

/// Where a window starts along one axis (0 for rows, 1 for columns), in its own pixels.
VQOOD_HOST_DEVICE inline int window_start(const Window& window, const View& boxes,
                                          std::int64_t slice, int axis) {
  const Box& box = boxes.as<Box>()[slice];
  const int wanted = (axis == 0 ? box.top : box.left) / window.scale - window.margin;
  const int last = axis == 0 ? window.last_row : window.last_column;
  if (wanted < 0) return 0;
  return (wanted < last ? wanted / 2 * 2 : last) / (window.halved ? 2 : 1);
}

/// Where a pixel of y lies in x's window, or beyond it.
VQOOD_HOST_DEVICE inline Pixel place_in_x(const Crop& call, const Pixel& pixel) {
  const auto shift = [&](int axis) {
    return window_start(call.y_window, call.boxes, pixel.slice, axis) -
           window_start(call.x_window, call.boxes, pixel.slice, axis);
  };
  return {pixel.slice, pixel.row + shift(0), pixel.column + shift(1)};
}

}  // namespace vqood::kernels
