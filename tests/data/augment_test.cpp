#include "data/augment.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <numbers>

#include "tests/data/cohorts.hpp"

namespace vqood::test {
namespace {

constexpr int side = 20;
constexpr int padded = 32;

/// The two channels hold each pixel's row and column over `padded`, and the target its place, so
/// that every output pixel tells where it came from.
Batch transformed(const Augmentation& change) {
  Batch from = blank_batch(lesion_task(), 1, padded, padded);
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) {
      const int pixel = y * padded + x;
      from.input[3 * pixel] = static_cast<float>(y) / padded;
      from.input[3 * pixel + 1] = static_cast<float>(x) / padded;
      from.gland[pixel] = static_cast<float>(x % 2);
      from.target[pixel] = pixel;
    }
  }
  Batch to = blank_batch(lesion_task(), 1, padded, padded);
  augment(change, {1, side, side}, from.slice(0), to.slice(0));
  return to;
}

TEST_CASE("flips, turns, shifts and zooms are about the centre of the image, not of its padding") {
  const std::vector<ToneCurve> tones(2);
  const auto source_of = [](const Augmentation& change) {
    return transformed(change).target[2 * padded + 5];
  };
  CHECK(source_of({.tones = tones}) == 2 * padded + 5);
  CHECK(source_of({.flip = true, .tones = tones}) == 2 * padded + 14);
  CHECK(source_of({.angle = std::numbers::pi_v<float> / 2, .tones = tones}) == 14 * padded + 2);
  CHECK(source_of({.zoom = 3, .tones = tones}) == 7 * padded + 8);
  CHECK(source_of({.shift_x = 0.1F, .tones = tones}) == 2 * padded + 3);
  CHECK(source_of({.shift_y = 0.2F, .tones = tones}) == unknown_class);
}

TEST_CASE("image, gland, target and frame move together") {
  Random random{1};
  for (int draw = 0; draw < 20; ++draw) {
    Augmentation change = draw_augmentation(lesion_task(), random);
    change.tones.assign(2, {});
    const Batch out = transformed(change);
    int agreeing = 0;
    int framed = 0;
    for (int pixel = 0; pixel < padded * padded; ++pixel) {
      const float* const in = &out.input[3 * pixel];
      const int source = out.target[pixel];
      if (source == unknown_class) {
        agreeing += in[0] + in[1] + in[2] + out.gland[pixel] + out.frame[pixel] == 0;
        continue;
      }
      const auto near = [](float value, int index) {
        return std::abs(value * padded - static_cast<float>(index)) < 0.501F;
      };
      ++framed;
      agreeing += pixel / padded < side && pixel % padded < side && out.frame[pixel] == 1 &&
                  near(in[0], source / padded) && near(in[1], source % padded) &&
                  in[2] == static_cast<float>(source % 2) && out.gland[pixel] == in[2];
    }
    CHECK(agreeing == padded * padded);
    // The strongest zoom leaves 0.7 of each side.
    CHECK(framed > side * side * 2 / 5);
  }
}

TEST_CASE("tone curves change images and not the gland, and ADC least") {
  const Batch out = transformed({.tones = {{.gain = 1.1F}, {.bend = 0.2F}}});
  CHECK(out.input[3 * (16 * padded + 16)] == doctest::Approx(0.55));
  CHECK(out.input[3 * (16 * padded + 16) + 1] == doctest::Approx(0.55));
  CHECK(out.input[3 * (16 * padded + 17) + 2] == 1);

  Random random{2};
  float t2w_change = 0;
  float adc_change = 0;
  for (int draw = 0; draw < 100; ++draw) {
    const Augmentation change = draw_augmentation(lesion_task(), random);
    t2w_change += std::abs(change.tones[0].gain - 1);
    adc_change += std::abs(change.tones[1].gain - 1);
  }
  CHECK(adc_change < t2w_change / 2);
}

}  // namespace
}  // namespace vqood::test
