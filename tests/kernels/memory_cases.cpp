#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/kernels/cases.hpp"
#include "tests/kernels/trial.hpp"

namespace vqood::testing {
namespace {

using namespace kernels;

constexpr Shape item_shapes[] = {
    {1, 1, 2, 2}, {2, 3, 3, 7}, {1, 3, 4, 64}, {2, 1, 3, 2000}, {1, 1, 2, max_memory_items}};

Values normalised(Values values) {
  const double total = std::accumulate(values.begin(), values.end(), 0.0);
  for (double& value : values) value /= total == 0 ? 1 : total;
  return values;
}

double entropy_of(const Values& weights) {
  double entropy = 0;
  for (const double weight : weights) entropy -= weight == 0 ? 0 : weight * std::log(weight);
  return entropy;
}

void check_address(Device& device, DType real, const Shape& shape) {
  Trial trial(device, "Address " + to_text(shape));
  const float threshold = 1.2F / static_cast<float>(shape.c);
  // Far below 0, where exp() underflows in f32. No item of the first pixel passes.
  Values values = trial.normal(shape, -120, 2);
  std::fill_n(values.begin(), shape.c, 1);
  if (shape.n > 1) values.back() = not_a_number;
  const Operand scores = trial.input(real, shape, values);
  const View weights = trial.output(real, shape);
  const View entropy = trial.output(DType::f32, shape.with_channels(1));
  trial.run(Address{scores, threshold, weights, entropy});
  Values expected;
  Values entropies;
  for (std::int64_t pixel = 0; pixel < shape.pixels(); ++pixel) {
    Values row = class_probabilities(pixel_of(scores, pixel));
    for (double& p : row) p *= std::max(p - threshold, 0.0) / (std::abs(p - threshold) + 1e-12);
    row = normalised(row);
    expected.insert(expected.end(), row.begin(), row.end());
    entropies.push_back(entropy_of(row));
  }
  trial.expect(weights, expected, 1e-7);
  trial.expect(entropy, entropies);
}

void check_address_grad(Device& device, DType real, const Shape& shape, bool direct,
                        bool entropic) {
  Trial trial(device, fmt::format("AddressGrad {} {} {}", to_text(shape), direct, entropic));
  const float share = std::min(0.7F, 20 / static_cast<float>(shape.c));
  Values values(shape.c);
  while (std::ssize(values) < shape.size()) {
    const Values row = normalised(tabulate(shape.c, [&](auto) {
      return trial.random().chance(share) ? trial.random().uniform(0.1F, 1) : 0;
    }));
    values.insert(values.end(), row.begin(), row.end());
  }
  const Operand weights = trial.input(real, shape, values);
  const Operand dweights = direct ? trial.input(real, shape) : Operand{};
  const Operand dentropy = entropic ? trial.input(DType::f32, shape.with_channels(1)) : Operand{};
  const View dscores = trial.output(real, shape);
  trial.run(AddressGrad{weights, dweights, dentropy, dscores});
  // A step in a score multiplies its item's weight, before the weights are normalised.
  const auto objective = [&](std::int64_t i, double step) {
    const std::int64_t pixel = i / shape.c;
    Values row = pixel_of(weights, pixel);
    row[i % shape.c] *= std::exp(step);
    row = normalised(row);
    double sum = dentropy[pixel] * entropy_of(row);
    for (int c = 0; c < shape.c; ++c) sum += row[c] * dweights[pixel * shape.c + c];
    return sum;
  };
  const auto slope = [&](auto i) {
    return weights[i] == 0 ? 0 : (objective(i, 1e-4) - objective(i, -1e-4)) / 2e-4;
  };
  // Rounded weights add up to 1 only to within their precision.
  trial.expect(dscores, tabulate(shape.size(), slope), real == DType::f32 ? 1e-6 : 4e-3);
}

}  // namespace

void check_memory(Device& device, DType real) {
  for (const Shape& shape : item_shapes) {
    check_address(device, real, shape);
    check_address_grad(device, real, shape, true, true);
    check_address_grad(device, real, shape, true, false);
    check_address_grad(device, real, shape, false, true);
  }
}

}  // namespace vqood::testing
