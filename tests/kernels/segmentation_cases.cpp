#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/kernels/cases.hpp"
#include "tests/kernels/trial.hpp"

namespace vqood::testing {
namespace {

using namespace kernels;

constexpr Shape logit_shapes[] = {{1, 1, 1, 1}, {3, 19, 23, 1}, {2, 8, 8, 2},
                                  {3, 5, 7, 3}, {2, 16, 17, 7}, {1, 3, 5, 40}};

/// Central differences of `function` at `point`.
Values gradient(Values point, const std::function<double(const Values&)>& function) {
  constexpr double step = 1e-4;
  return tabulate(std::ssize(point), [&](auto i) {
    const double centre = point[i];
    point[i] = centre + step;
    const double above = function(point);
    point[i] = centre - step;
    const double below = function(point);
    point[i] = centre;
    return (above - below) / (2 * step);
  });
}

/// What a pixel adds to its slice's sums: 1, its cross-entropy, then each class's overlap and mass.
Values pixel_terms(const Values& logits, double truth) {
  const Values p = class_probabilities(logits);
  if (truth < 0) return Values(2 * p.size());
  Values terms{1, -std::log(p[static_cast<int>(truth)])};
  for (int label = 1; label < std::ssize(p); ++label) {
    const double t = label == truth;
    terms.insert(terms.end(), {p[label] * t, p[label] + t});
  }
  return terms;
}

/// With 1 added above and below each Dice.
double loss_of(const Values& sums, int per_slice, double dice_weight) {
  Values pooled(per_slice);
  for (std::size_t i = 0; i < sums.size(); ++i) pooled[i % per_slice] += sums[i];
  double dice = 0;
  for (int i = 2; i < per_slice; i += 2) dice += (2 * pooled[i] + 1) / (pooled[i + 1] + 1);
  return pooled[1] / pooled[0] + dice_weight * (1 - dice / (0.5 * per_slice - 1));
}

/// Some are too large for exp() in f32, and some tie.
Values any_logits(Trial& trial, const Shape& shape) {
  return tabulate(shape.size(), [&](auto i) {
    const float logit = trial.random().normal(0, 2);
    if (i / shape.c % 11 == 3) return std::clamp(60 * logit, -120.0F, 120.0F);
    return i / shape.c % 11 == 4 ? std::round(logit / 4) : logit;
  });
}

struct Labelled {
  Labelled(Trial& trial, DType real, const Shape& shape)
      : sums_shape{shape.n, 1, 1, 2 * std::max(shape.c, 2)},
        logits(trial.input(real, shape, any_logits(trial, shape))),
        target(
            trial.input(DType::i32, shape.with_channels(1), tabulate(shape.pixels(), [&](auto i) {
                          const bool left_out = i % 7 == 5 || i / shape.slice_pixels() == 2;
                          return left_out ? -1.0 : trial.random().below(sums_shape.c / 2);
                        }))) {}

  [[nodiscard]] std::int64_t first_sum(std::int64_t pixel) const {
    return pixel / logits.shape.slice_pixels() * sums_shape.c;
  }
  [[nodiscard]] Values sums() const {
    Values sums(sums_shape.size());
    for (std::int64_t pixel = 0; pixel < logits.shape.pixels(); ++pixel) {
      const Values terms = pixel_terms(pixel_of(logits, pixel), target[pixel]);
      for (int i = 0; i < sums_shape.c; ++i) sums[first_sum(pixel) + i] += terms[i];
    }
    return sums;
  }

  Shape sums_shape;
  Operand logits;
  Operand target;
};

void check_sums(Device& device, DType real, const Shape& shape) {
  Trial trial(device, "SegmentationSums " + to_text(shape));
  const Labelled pixels(trial, real, shape);
  const View sums = trial.output(DType::f32, pixels.sums_shape);
  trial.run(SegmentationSums{pixels.logits, pixels.target, sums});
  trial.expect(sums, pixels.sums());
}

void check_sums_grad(Device& device, DType real, const Shape& shape) {
  Trial trial(device, "SegmentationSumsGrad " + to_text(shape));
  const Labelled pixels(trial, real, shape);
  const Operand dsums = trial.input(DType::f32, pixels.sums_shape);
  const View dlogits = trial.output(real, shape);
  trial.run(SegmentationSumsGrad{pixels.logits, pixels.target, dsums, dlogits});
  Values expected;
  for (std::int64_t pixel = 0; pixel < shape.pixels(); ++pixel) {
    const Values part = gradient(pixel_of(pixels.logits, pixel), [&](const Values& logits) {
      const Values terms = pixel_terms(logits, pixels.target[pixel]);
      return std::inner_product(terms.begin(), terms.end(), &dsums.values[pixels.first_sum(pixel)],
                                0.0);
    });
    expected.insert(expected.end(), part.begin(), part.end());
  }
  trial.expect(dlogits, expected);
}

Operand any_sums(Trial& trial, const Shape& logits) {
  const Labelled pixels(trial, DType::f32, logits);
  return trial.input(DType::f32, pixels.sums_shape, pixels.sums());
}

void check_loss(Device& device, const Shape& shape, float dice_weight) {
  Trial trial(device, "SegmentationLoss " + to_text(shape));
  const Operand sums = any_sums(trial, shape);
  const View loss = trial.output(DType::f32, {});
  trial.run(SegmentationLoss{sums, loss, dice_weight});
  trial.expect(loss, {loss_of(sums.values, sums.shape.c, dice_weight)});
}

void check_loss_grad(Device& device, const Shape& shape, float dice_weight) {
  Trial trial(device, "SegmentationLossGrad " + to_text(shape));
  const Operand sums = any_sums(trial, shape);
  const Operand dloss = trial.input(DType::f32, {});
  const View dsums = trial.output(DType::f32, sums.shape);
  trial.run(SegmentationLossGrad{sums, dloss, dsums, dice_weight});
  Values expected = gradient(sums.values, [&](const Values& point) {
    return dloss[0] * loss_of(point, sums.shape.c, dice_weight);
  });
  // The count of pixels is a constant.
  for (std::size_t i = 0; i < expected.size(); i += sums.shape.c) expected[i] = 0;
  trial.expect(dsums, expected, 1e-9);
}

void check_predict(Device& device, DType real, const Shape& shape) {
  Trial trial(device, "Predict " + to_text(shape));
  const Shape map = shape.with_channels(1);
  const Operand logits = trial.input(real, shape, any_logits(trial, shape));
  const Operand frame =
      trial.input(DType::f32, map, tabulate(map.size(), [](auto i) { return i % 5 != 2; }));
  const View heatmap = trial.output(DType::f32, map);
  const View classes = trial.output(DType::i32, map);
  const View foreground = trial.output(DType::f32, map);
  trial.run(Predict{logits, frame, heatmap, classes, foreground});
  const auto heat = [&](auto pixel) {
    const Values p = class_probabilities(pixel_of(logits, pixel));
    return frame[pixel] * std::accumulate(p.begin() + 1, p.end(), 0.0);
  };
  const auto likeliest = [&](auto pixel) {
    const Values p = class_probabilities(pixel_of(logits, pixel));
    return frame[pixel] * static_cast<double>(std::ranges::max_element(p) - p.begin());
  };
  trial.expect(heatmap, tabulate(map.size(), heat), 1e-9);
  trial.expect_exactly(classes, tabulate(map.size(), likeliest));
  trial.expect_exactly(foreground, tabulate(map.size(), [&](auto i) { return likeliest(i) > 0; }));
}

}  // namespace

void check_segmentation(Device& device, DType real) {
  for (const Shape& shape : logit_shapes) {
    check_sums(device, real, shape);
    check_sums_grad(device, real, shape);
    check_predict(device, real, shape);
    if (real != DType::f32) continue;
    for (const float dice_weight : {1.0F, 0.0F}) {
      check_loss(device, shape, dice_weight);
      check_loss_grad(device, shape, dice_weight);
    }
  }
}

}  // namespace vqood::testing
