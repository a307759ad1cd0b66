#include "data/phantom_scanner.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace vqood::phantom {

namespace {

float spin_echo(const TissueProperties& tissue, float echo_time) {
  constexpr float repetition_time = 4500;
  return tissue.density * (1 - std::exp(-repetition_time / tissue.t1)) *
         std::exp(-echo_time / tissue.t2);
}

/// Resizes the rows of an image with a triangle filter, which averages when it shrinks them and
/// interpolates when it stretches them, and transposes the image: two calls resize both axes.
std::vector<float> resize_and_transpose(std::span<const float> image, int from, int to) {
  const std::size_t rows = image.size() / from;
  const float step = static_cast<float>(from) / static_cast<float>(to);
  const float radius = std::max(step, 1.0F);
  std::vector<float> resized(rows * to);
  for (int column = 0; column < to; ++column) {
    const float centre = (static_cast<float>(column) + 0.5F) * step - 0.5F;
    const std::span<float> out = std::span(resized).subspan(column * rows, rows);
    const int last = std::min(static_cast<int>(centre + radius), from - 1);
    float total = 0;
    for (int tap = std::max(static_cast<int>(std::ceil(centre - radius)), 0); tap <= last; ++tap) {
      const float weight = radius - std::abs(static_cast<float>(tap) - centre);
      total += weight;
      for (std::size_t row = 0; row < rows; ++row) out[row] += weight * image[row * from + tap];
    }
    for (float& value : out) value /= total;
  }
  return resized;
}

std::vector<float> resize(std::span<const float> image, int from, int to) {
  if (from == to) return {image.begin(), image.end()};
  return resize_and_transpose(resize_and_transpose(image, from, to), from, to);
}

}  // namespace

float t2_signal(const TissueProperties& tissue) {
  return spin_echo(tissue, 104);
}

float diffusion_signal(const TissueProperties& tissue, float b) {
  const float decay = b * tissue.diffusivity * 1e-6F;
  return (1 - tissue.fat_share) * spin_echo(tissue, 63) *
         std::exp(-decay + tissue.kurtosis * decay * decay / 6);
}

std::vector<float> acquire(std::span<const float> signal, int size, int matrix, float noise,
                           Random& random) {
  const std::size_t pixels = static_cast<std::size_t>(size) * size;
  std::vector<float> scan;
  scan.reserve(signal.size());
  for (std::size_t first = 0; first < signal.size(); first += pixels) {
    std::vector<float> measured = resize(signal.subspan(first, pixels), size, matrix);
    for (float& value : measured) {
      const float real = random.normal(value, noise);
      const float imaginary = random.normal(0, noise);
      value = std::sqrt(real * real + imaginary * imaginary);
    }
    const std::vector<float> slice = resize(measured, matrix, size);
    scan.insert(scan.end(), slice.begin(), slice.end());
  }
  return scan;
}

}  // namespace vqood::phantom
