#include <fmt/format.h>

#include <cmath>

#include "tests/kernels/cases.hpp"
#include "tests/kernels/trial.hpp"

namespace vqood::testing {
namespace {

using namespace kernels;

/// Some zeros and one NaN among normal values.
Values awkward(Trial& trial, const Shape& shape) {
  Values values = trial.normal(shape);
  for (double& value : values) value *= trial.random().chance(0.9F);
  if (values.size() > 1) values[trial.random().below(values.size())] = not_a_number;
  return values;
}

void check_pointwise(Device& device, DType real, const Shape& shape, EpilogueForm form,
                     bool gated) {
  Trial trial(device, fmt::format("Pointwise {} {} gate={}", to_text(shape), form.text(), gated));
  const float scale = form.addend == gated ? 1 : -0.3F;
  const Operand x = trial.input(real, shape, awkward(trial, shape));
  const Operand addend = form.addend ? trial.input(real, shape) : Operand{};
  const Operand gate = gated ? trial.input(real, shape, awkward(trial, shape)) : Operand{};
  const View y = trial.output(real, shape);
  trial.run(Pointwise{x, scale, {addend, form.relu}, gate, y});
  trial.expect(y, tabulate(shape.size(), [&](auto i) {
                 return !gated || gate[i] > 0 ? form.apply(scale * x[i] + addend[i]) : 0;
               }));
}

void check_cast(Device& device, DType from, DType to, const Shape& shape) {
  Trial trial(device, fmt::format("Cast {} to {} bytes", to_text(shape), size_of(to)));
  Values values = awkward(trial, shape);
  // Halfway between two bf16 numbers, with the even one above, and then below.
  values.front() = 1 + 0x3p-8;
  values.back() = 1 + 0x1p-8;
  const Operand x = trial.input(from, shape, values);
  const View y = trial.output(to, shape);
  trial.run(Cast{x, y});
  trial.expect_exactly(y, tabulate(shape.size(), [&](auto i) { return rounded(x[i], to); }));
}

void check_concat(Device& device, DType real, const Shape& shape, int right_channels) {
  Trial trial(device, fmt::format("Concat {} and {}", to_text(shape), right_channels));
  const Operand left = trial.input(real, shape);
  const Operand right = trial.input(real, shape.with_channels(right_channels));
  const View y = trial.output(real, shape.with_channels(shape.c + right_channels));
  trial.run(Concat{left, right, y});
  trial.expect_exactly(y, tabulate(y.shape.size(), [&](auto i) {
                         const auto pixel = i / y.shape.c;
                         const auto c = i % y.shape.c;
                         return c < shape.c ? left[pixel * shape.c + c]
                                            : right[pixel * right_channels + c - shape.c];
                       }));
}

void check_slice(Device& device, DType real, const Shape& shape, int before, int after) {
  Trial trial(device, fmt::format("SliceChannels {} from {}", to_text(shape), before));
  const Operand x = trial.input(real, shape.with_channels(before + shape.c + after));
  const View y = trial.output(real, shape);
  trial.run(SliceChannels{x, before, y});
  trial.expect_exactly(y, tabulate(shape.size(), [&](auto i) {
                         return x[i / shape.c * x.shape.c + before + i % shape.c];
                       }));
}

void check_swap(Device& device, const Shape& shape) {
  Trial trial(device, "SwapOuterAxes " + to_text(shape));
  const Operand x = trial.input(DType::f32, shape);
  const View y = trial.output(DType::f32, {shape.c, shape.h, shape.w, shape.n});
  trial.run(SwapOuterAxes{x, y});
  const std::int64_t taps = shape.slice_pixels();
  trial.expect_exactly(y, tabulate(shape.size(), [&](auto i) {
                         const auto tap = i / shape.n % taps;
                         return x[(i % shape.n * taps + tap) * shape.c + i / shape.n / taps];
                       }));
}

void check_channel_sum(Device& device, DType real, const Shape& shape) {
  Trial trial(device, "ChannelSum " + to_text(shape));
  const Operand x = trial.input(real, shape);
  const View sums = trial.output(DType::f32, {.c = shape.c});
  trial.run(ChannelSum{x, sums});
  Values expected(shape.c);
  for (std::int64_t i = 0; i < shape.size(); ++i) expected[i % shape.c] += x[i];
  trial.expect(sums, expected, 1e-5 * std::sqrt(shape.pixels()));
}

void check_adam(Device& device, int count, int step, float weight_decay) {
  Trial trial(device, fmt::format("Adam {} step {}", count, step));
  const Shape shape{.c = count};
  const double rate = 0.01;
  const double first_share = 1 - std::pow(0.9, step);
  const double second_share = 1 - std::pow(0.999, step);
  const float history = step == 1 ? 0 : 0.1F;
  const Operand schedule =
      trial.input(DType::f32, {.c = 2}, {rate / first_share, 1 / std::sqrt(second_share)});
  const Operand gradients = trial.input(DType::f32, shape, awkward(trial, shape));
  const Operand parameters = trial.updated(shape, trial.normal(shape));
  const Operand firsts = trial.updated(
      shape, tabulate(count, [&](auto) { return history * trial.random().normal(); }));
  const Operand seconds = trial.updated(
      shape, tabulate(count, [&](auto) { return history * trial.random().uniform(0.1F, 1); }));
  trial.run(Adam{schedule, weight_decay, gradients, parameters, firsts, seconds});
  const auto decayed = [&](auto i) { return gradients[i] + weight_decay * parameters[i]; };
  const auto first = [&](auto i) { return 0.9 * firsts[i] + 0.1 * decayed(i); };
  const auto second = [&](auto i) { return 0.999 * seconds[i] + 0.001 * std::pow(decayed(i), 2); };
  const auto parameter = [&](auto i) {
    const double deviation = std::sqrt(second(i) / second_share);
    return parameters[i] - rate * first(i) / first_share / (deviation + 1e-8);
  };
  trial.expect(firsts, tabulate(count, first), 1e-7);
  trial.expect(seconds, tabulate(count, second), 1e-9);
  trial.expect(parameters, tabulate(count, parameter), 1e-7);
}

/// The index in x of the first greatest element, or NaN, of the window behind y's element `i`.
std::int64_t window_winner(const Operand& x, const Shape& pooled, std::int64_t i) {
  const std::int64_t row = i / pooled.c / pooled.w;
  const std::int64_t column = i / pooled.c % pooled.w;
  std::int64_t winner = -1;
  for (int tap = 0; tap < 4; ++tap) {
    const std::int64_t pixel = (2 * row + tap / 2) * x.shape.w + 2 * column + tap % 2;
    const std::int64_t candidate = pixel * pooled.c + i % pooled.c;
    if (winner < 0 || x[candidate] > x[winner] || std::isnan(x[candidate])) winner = candidate;
  }
  return winner;
}

Shape doubled(const Shape& shape) {
  return {shape.n, 2 * shape.h, 2 * shape.w, shape.c};
}

void check_max_pool(Device& device, DType real, const Shape& pooled) {
  Trial trial(device, "MaxPool to " + to_text(pooled));
  const Operand x = trial.input(real, doubled(pooled), awkward(trial, doubled(pooled)));
  const View y = trial.output(real, pooled);
  trial.run(MaxPool{x, y});
  trial.expect_exactly(
      y, tabulate(pooled.size(), [&](auto i) { return x[window_winner(x, pooled, i)]; }));
}

void check_max_pool_grad(Device& device, DType real, const Shape& pooled) {
  Trial trial(device, "MaxPoolGrad from " + to_text(pooled));
  const Shape shape = doubled(pooled);
  // Whole numbers, so that many windows hold a tie.
  const Operand x = trial.input(real, shape, tabulate(shape.size(), [&](auto) {
                                  return std::round(trial.random().normal());
                                }));
  const Operand dy = trial.input(real, pooled);
  const View dx = trial.output(real, shape);
  trial.run(MaxPoolGrad{x, dy, dx});
  Values expected(shape.size());
  for (std::int64_t i = 0; i < pooled.size(); ++i) expected[window_winner(x, pooled, i)] = dy[i];
  trial.expect_exactly(dx, expected);
}

}  // namespace

void check_elementwise(Device& device, DType real) {
  for (const Shape shape : {Shape{}, {5, 3, 3, 7}, {4, 2, 2, 6}, {20, 1, 1, 8}, {36, 3, 4, 40}}) {
    if (real == DType::f32) check_swap(device, shape);
  }
  for (const Shape& shape : activation_shapes) {
    for (const EpilogueForm form : epilogue_forms) {
      for (const bool gated : {false, true}) check_pointwise(device, real, shape, form, gated);
    }
    for (const int channels : {1, 8}) check_concat(device, real, shape, channels);
    check_slice(device, real, shape, 0, 8);
    check_slice(device, real, shape, 3, 5);
    check_slice(device, real, shape, 8, 0);
    check_channel_sum(device, real, shape);
    if (real == DType::bf16) {
      check_cast(device, DType::f32, real, shape);
      check_cast(device, real, DType::f32, shape);
    }
  }
  if (real != DType::f32) return;
  for (const int count : {1, 7, 1024, 5003}) {
    check_adam(device, count, 1, 0);
    check_adam(device, count, 12, 0.03F);
  }
}

void check_pooling(Device& device, DType real) {
  for (const Shape& pooled : activation_shapes) {
    check_max_pool(device, real, pooled);
    check_max_pool_grad(device, real, pooled);
  }
}

}  // namespace vqood::testing
