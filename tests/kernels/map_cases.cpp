#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tests/kernels/cases.hpp"
#include "tests/kernels/trial.hpp"

namespace vqood::testing {
namespace {

using namespace kernels;

constexpr Shape map_shapes[] = {{1, 1, 1, 1}, {3, 19, 23, 1}, {2, 8, 8, 2}, {3, 5, 7, 19}};

/// From 0 and 1e-9 up to 1000.
Operand magnitudes(Trial& trial, const Shape& shape) {
  return trial.input(DType::f32, shape, tabulate(shape.size(), [&](auto i) {
                       return i % 7 == 3 ? 0 : std::pow(10.0, trial.random().uniform(-9, 3));
                     }));
}

void check_scale(Device& device, DType real, const Shape& shape) {
  Trial trial(device, "ScalePixels " + to_text(shape));
  const Operand x = trial.input(real, shape);
  const Operand factors = trial.input(DType::f32, shape.with_channels(1));
  const View y = trial.output(real, shape);
  trial.run(ScalePixels{x, factors, -3, y});
  trial.expect(y, tabulate(shape.size(), [&](auto i) { return -3 * x[i] * factors[i / shape.c]; }));
}

void check_squared_length(Device& device, DType real, const Shape& shape) {
  Trial trial(device, "SquaredLength " + to_text(shape));
  const Operand x = trial.input(real, shape);
  const View squares = trial.output(DType::f32, shape.with_channels(1));
  trial.run(SquaredLength{x, squares});
  Values expected(shape.pixels());
  for (std::int64_t i = 0; i < shape.size(); ++i) expected[i / shape.c] += x[i] * x[i];
  trial.expect(squares, expected);
}

void check_add_probabilities(Device& device, DType real, const Shape& shape, int run) {
  Trial trial(device, fmt::format("AddProbabilities {} {}", to_text(shape), run));
  const Shape sums = shape.with_channels(std::max(shape.c, 2));
  const Operand logits = trial.input(real, {run * shape.n, shape.h, shape.w, shape.c});
  const Operand before = run == 1 ? trial.input(DType::f32, sums) : Operand{};
  const View after = trial.output(DType::f32, sums);
  trial.run(AddProbabilities{logits, 0.25F, before, after});
  Values expected = tabulate(sums.size(), [&](auto i) { return before[i]; });
  const std::int64_t pixels = shape.slice_pixels();
  for (std::int64_t pixel = 0; pixel < logits.shape.pixels(); ++pixel) {
    const Values p = class_probabilities(pixel_of(logits, pixel));
    const std::int64_t to = pixel / (run * pixels) * pixels + pixel % pixels;
    for (int label = 0; label < sums.c; ++label) expected[to * sums.c + label] += p[label] / 4;
  }
  trial.expect(after, expected);
}

void check_entropy(Device& device, const Shape& shape) {
  Trial trial(device, "Entropy " + to_text(shape));
  const Operand p = trial.input(DType::f32, shape, tabulate(shape.size(), [&](auto i) {
                                  return i % 5 == 2 ? 0 : trial.random().uniform();
                                }));
  const View entropy = trial.output(DType::f32, shape.with_channels(1));
  const View logits = trial.output(DType::f32, shape);
  trial.run(Entropy{p, entropy, logits});
  Values expected(shape.pixels());
  for (std::int64_t i = 0; i < shape.size(); ++i) {
    if (p[i] > 0) expected[i / shape.c] -= p[i] * std::log(p[i]);
  }
  trial.expect(entropy, expected);
  trial.expect(logits,
               tabulate(shape.size(), [&](auto i) { return std::log(std::max(p[i], 1e-30)); }));
}

void check_pseudo_huber(Device& device, const Shape& shape) {
  Trial trial(device, "PseudoHuber " + to_text(shape));
  const Operand squares = magnitudes(trial, shape);
  const View anomaly = trial.output(DType::f32, shape.with_channels(1));
  const View probability = trial.output(DType::f32, anomaly.shape);
  const View slopes = trial.output(DType::f32, shape);
  trial.run(PseudoHuber{squares, anomaly, probability, slopes});
  Values a;
  Values expected_slopes(shape.size());
  for (std::int64_t pixel = 0; pixel < shape.pixels(); ++pixel) {
    const Values row = pixel_of(squares, pixel);
    const auto least = std::ranges::min_element(row);
    a.push_back(std::sqrt(*least + 1) - 1);
    expected_slopes[pixel * shape.c + (least - row.begin())] = 1 / (2 * std::sqrt(*least + 1));
  }
  trial.expect(anomaly, a, 0);
  trial.expect(probability, tabulate(shape.pixels(), [&](auto i) { return 1 - std::exp(-a[i]); }),
               0);
  trial.expect(slopes, expected_slopes, 0);
}

void check_outlier_loss(Device& device, const Shape& map) {
  Trial trial(device, "OutlierLoss " + to_text(map));
  const Operand s = magnitudes(trial, map);
  const Operand outlier =
      trial.input(DType::f32, map, tabulate(map.size(), [](auto i) { return i % 3 != 1; }));
  const View losses = trial.output(DType::f32, map);
  const View slopes = trial.output(DType::f32, map);
  trial.run(OutlierLoss{s, outlier, losses, slopes});
  const auto inlying = [&](auto i) { return std::exp(-s[i] - 1e-6); };
  trial.expect(losses,
               tabulate(map.size(),
                        [&](auto i) { return outlier[i] == 0 ? s[i] : -std::log(1 - inlying(i)); }),
               1e-6);
  trial.expect(
      slopes,
      tabulate(map.size(),
               [&](auto i) { return outlier[i] == 0 ? 1 : inlying(i) / (inlying(i) - 1); }),
      1e-6);
}

void check_masked_mean(Device& device, const Shape& map, bool masked) {
  Trial trial(device, fmt::format("MaskedMean {} {}", to_text(map), masked));
  const std::int64_t pixels = map.slice_pixels();
  const auto inside = [&](std::int64_t i) { return !masked || (i / pixels != 1 && i % 3 != 1); };
  const Operand x = trial.input(DType::f32, map);
  const Operand mask =
      masked ? trial.input(DType::f32, map, tabulate(map.size(), inside)) : Operand{};
  const View means = trial.output(DType::f32, {map.n});
  const View slopes = trial.output(DType::f32, map);
  trial.run(MaskedMean{x, mask, means, slopes});
  Values counts(map.n);
  for (std::int64_t i = 0; i < map.size(); ++i) counts[i / pixels] += inside(i);
  const Values shares =
      tabulate(map.size(), [&](auto i) { return inside(i) ? 1 / counts[i / pixels] : 0; });
  Values expected(map.n);
  for (std::int64_t i = 0; i < map.size(); ++i) expected[i / pixels] += shares[i] * x[i];
  trial.expect(means, expected, 1e-6);
  trial.expect(slopes, shares, 0);
}

void check_subsample(Device& device, const Shape& map, int side) {
  Trial trial(device, fmt::format("SubsampleTarget {} {}", to_text(map), side));
  const Shape fine{map.n, side * map.h, side * map.w, 1};
  const Operand target =
      trial.input(DType::i32, fine, tabulate(fine.size(), [](auto i) { return i - 1; }));
  const View coarse = trial.output(DType::i32, map);
  trial.run(SubsampleTarget{target, coarse});
  Values expected;
  for (std::int64_t i = 0; i < fine.size(); ++i) {
    if (i % side == side / 2 && i / fine.w % side == side / 2) expected.push_back(target[i]);
  }
  trial.expect_exactly(coarse, expected);
}

}  // namespace

void check_maps(Device& device, DType real) {
  for (const Shape& shape : map_shapes) {
    check_scale(device, real, shape);
    check_squared_length(device, real, shape);
    for (const int run : {1, 3}) check_add_probabilities(device, real, shape, run);
    if (real != DType::f32) continue;
    check_entropy(device, shape);
    check_pseudo_huber(device, shape);
    const Shape map = shape.with_channels(1);
    check_outlier_loss(device, map);
    for (const bool masked : {false, true}) check_masked_mean(device, map, masked);
    for (const int side : {1, 4}) check_subsample(device, map, side);
  }
}

}  // namespace vqood::testing
