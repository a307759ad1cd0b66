#include "data/augment.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numbers>

#include "data/between.hpp"

namespace vqood {

namespace {

constexpr float most_angle = 15 * std::numbers::pi_v<float> / 180;
constexpr float most_zoom = 0.3F;
constexpr float most_shift = 0.1F;
constexpr ToneCurve most_tone{.gain = 0.25F, .bend = 0.5F};  // Gammas of about 0.7 to 1.5.
constexpr float adc_tone_share = 0.25F;                      // ADC is a physical quantity.

float apply(const ToneCurve& tone, float value) {
  const float middle = std::min(std::abs(value), 1.0F);
  return tone.gain * value * (1 + tone.bend * (1 - middle));
}

void sample(const Augmentation& change, const SliceView& from, const Between& y, const Between& x,
            const SliceView& to, std::size_t pixel) {
  const auto place = [&](int row, int column) {
    return static_cast<std::size_t>(row) * from.width + column;
  };
  const auto at = [&](int row, int column) {
    return &from.input[place(row, column) * from.channels];
  };
  const float* const top_left = at(y.low, x.low);
  const float* const top_right = at(y.low, x.high);
  const float* const bottom_left = at(y.high, x.low);
  const float* const bottom_right = at(y.high, x.high);
  float* const out = &to.input[pixel * to.channels];
  const std::size_t images = change.tones.size();
  for (std::size_t c = 0; c < images; ++c) {
    out[c] = apply(change.tones[c],
                   y.mix(x.mix(top_left[c], top_right[c]), x.mix(bottom_left[c], bottom_right[c])));
  }
  const std::size_t nearest = place(y.nearest(), x.nearest());
  to.frame[pixel] = 1;
  to.target[pixel] = from.target[nearest];
  if (!from.gland.empty()) out[images] = to.gland[pixel] = from.gland[nearest];
}

}  // namespace

Augmentation draw_augmentation(const Task& task, Random& random) {
  const auto within = [&](float most) { return random.uniform(-most, most); };
  Augmentation change{.flip = random.chance(0.5F),
                      .angle = within(most_angle),
                      .zoom = 1 + within(most_zoom),
                      .shift_y = within(most_shift),
                      .shift_x = within(most_shift)};
  for (const std::string& channel : task.channels) {
    const float share = channel == "adc" ? adc_tone_share : 1;
    change.tones.push_back({1 + share * within(most_tone.gain), share * within(most_tone.bend)});
  }
  return change;
}

void augment(const Augmentation& change, const Extent& extent, const SliceView& from,
             const SliceView& to) {
  const auto height = static_cast<float>(extent.height);
  const auto width = static_cast<float>(extent.width);
  const float centre_y = (height - 1) / 2;
  const float centre_x = (width - 1) / 2;
  const float cosine = std::cos(change.angle) / change.zoom;
  const float sine = std::sin(change.angle) / change.zoom;
  const float mirror = change.flip ? -1 : 1;
  for (int row = 0; row < extent.height; ++row) {
    const float down = static_cast<float>(row) - centre_y - change.shift_y * height;
    for (int column = 0; column < extent.width; ++column) {
      const float across = static_cast<float>(column) - centre_x - change.shift_x * width;
      const float y = cosine * down - sine * across;
      const float x = mirror * (sine * down + cosine * across);
      if (std::abs(y) > height / 2 || std::abs(x) > width / 2) continue;
      sample(change, from, {centre_y + y, extent.height}, {centre_x + x, extent.width}, to,
             static_cast<std::size_t>(row) * to.width + column);
    }
  }
}

}  // namespace vqood
