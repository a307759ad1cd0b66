#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define VQOOD_HOST_DEVICE __host__ __device__
#else
#define VQOOD_HOST_DEVICE
#endif

namespace vqood {

enum class DType : std::uint8_t { f32, bf16, i32 };

VQOOD_HOST_DEVICE constexpr std::size_t size_of(DType dtype) {
  return dtype == DType::bf16 ? 2 : 4;
}

/// The upper half of a float. It is storage only: all arithmetic is done in float.
struct BFloat16 {
  std::uint16_t bits;

  BFloat16() = default;
  /// Rounds to nearest, ties to even.
  VQOOD_HOST_DEVICE explicit BFloat16(float value) {
    std::uint32_t wide = 0;
    std::memcpy(&wide, &value, sizeof wide);
    const bool is_nan = (wide & 0x7fffffffU) > 0x7f800000U;
    bits = is_nan ? 0x7fc0U : (wide + 0x7fffU + ((wide >> 16U) & 1U)) >> 16U;
  }
  VQOOD_HOST_DEVICE explicit operator float() const {
    const std::uint32_t wide = std::uint32_t{bits} << 16U;
    float value = 0;
    std::memcpy(&value, &wide, sizeof value);
    return value;
  }
};

/// Every tensor has four axes and is dense, with the channels last.
struct Shape {
  int n = 1;
  int h = 1;
  int w = 1;
  int c = 1;

  [[nodiscard]] VQOOD_HOST_DEVICE constexpr std::int64_t slice_pixels() const {
    return std::int64_t{h} * w;
  }
  [[nodiscard]] VQOOD_HOST_DEVICE constexpr std::int64_t pixels() const {
    return n * slice_pixels();
  }
  [[nodiscard]] VQOOD_HOST_DEVICE constexpr std::int64_t slice_size() const {
    return slice_pixels() * c;
  }
  [[nodiscard]] VQOOD_HOST_DEVICE constexpr std::int64_t size() const { return pixels() * c; }
  [[nodiscard]] constexpr Shape with_channels(int channels) const { return {n, h, w, channels}; }
  bool operator==(const Shape&) const = default;
};

/// A tensor in a device's memory, aligned to at least 256 bytes. One without data stands for an
/// optional operand that is absent.
struct View {
  void* data = nullptr;
  DType dtype = DType::f32;
  Shape shape;

  VQOOD_HOST_DEVICE explicit operator bool() const { return data != nullptr; }
  template <class T>
  [[nodiscard]] VQOOD_HOST_DEVICE T* as() const {
    return static_cast<T*>(data);
  }
  [[nodiscard]] std::size_t bytes() const { return shape.size() * size_of(dtype); }
};

/// Calls `function` with a value of the C++ type that stores `dtype`, which is f32 or bf16.
template <class Function>
decltype(auto) with_real_type(DType dtype, Function function) {
  return dtype == DType::bf16 ? function(BFloat16{}) : function(float{});
}

}  // namespace vqood
