#include "engine/cuda/samples.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace vqood::gpu {
namespace {

template <class Function>
void with_type(DType dtype, Function function) {
  dtype == DType::i32 ? function(std::int32_t{}) : with_real_type(dtype, function);
}

}  // namespace

std::vector<std::byte> encode(std::span<const float> values, DType dtype) {
  std::vector<std::byte> bytes(values.size() * size_of(dtype));
  with_type(dtype, [&]<class T>(T) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto stored = static_cast<T>(values[i]);
      std::memcpy(&bytes[i * sizeof stored], &stored, sizeof stored);
    }
  });
  return bytes;
}

std::vector<float> decode(std::span<const std::byte> bytes, DType dtype) {
  std::vector<float> values(bytes.size() / size_of(dtype));
  with_type(dtype, [&](auto stored) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      std::memcpy(&stored, &bytes[i * sizeof stored], sizeof stored);
      values[i] = static_cast<float>(stored);
    }
  });
  return values;
}

double discrepancy(std::span<const float> actual, std::span<const float> expected) {
  float gap = 0;
  float scale = std::numeric_limits<float>::min();
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const float difference = std::abs(actual[i] - expected[i]);
    if (!std::isfinite(difference)) return std::numeric_limits<double>::infinity();
    gap = std::max(gap, difference);
    scale = std::max(scale, std::abs(expected[i]));
  }
  return double{gap} / scale;
}

}  // namespace vqood::gpu
