#include "data/normalise.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "support/error.hpp"

namespace vqood {

namespace {

constexpr float adc_at_one = 3000e-6F;
constexpr float computed_b = 2000;
constexpr float least_signal = 1e-9F;  // Keeps logarithms and quotients finite.

/// Interpolates between neighbouring ranks, and reorders `values`.
float quantile(std::vector<float>& values, double share) {
  const double rank = share * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<std::ptrdiff_t>(rank);
  std::ranges::nth_element(values, below);
  if (below + 1 == values.end()) return *below;
  return std::lerp(*below, *std::min_element(below + 1, values.end()),
                   static_cast<float>(rank - std::floor(rank)));
}

void rescale(std::vector<float>& values, float at_zero, float at_one) {
  const float range = std::max(at_one - at_zero, least_signal);
  for (float& value : values) value = std::clamp((value - at_zero) / range, 0.0F, 1.0F);
}

}  // namespace

std::vector<float> normalise_t2w(std::span<const float> signal) {
  std::vector<float> values(signal.begin(), signal.end());
  const float low = quantile(values, 0.0005);
  const float high = quantile(values, 0.9995);
  std::ranges::copy(signal, values.begin());
  rescale(values, low, high);
  return values;
}

DiffusionChannels derive_diffusion(const DiffusionImage& low, const DiffusionImage& high,
                                   std::span<const std::uint8_t> gland) {
  DiffusionChannels channels{std::vector<float>(gland.size()), std::vector<float>(gland.size())};
  std::vector<float> gland_at_b0;
  for (std::size_t i = 0; i < gland.size(); ++i) {
    const float ratio =
        std::max(low.signal[i], least_signal) / std::max(high.signal[i], least_signal);
    const float adc = std::max(std::log(ratio) / (high.b - low.b), 0.0F);
    channels.adc[i] = adc;
    channels.dwi[i] = low.signal[i] * std::exp((low.b - computed_b) * adc);
    if (gland[i] != 0) gland_at_b0.push_back(low.signal[i] * std::exp(low.b * adc));
  }
  require(!gland_at_b0.empty(), "The gland is empty, so the diffusion image cannot be normalised.");
  rescale(channels.adc, 0, adc_at_one);
  rescale(channels.dwi, 0, quantile(gland_at_b0, 0.5) / 2);
  return channels;
}

}  // namespace vqood
