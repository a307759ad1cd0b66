#include <cmath>
#include <cstdint>

#include "tests/kernels/cases.hpp"
#include "tests/kernels/trial.hpp"

namespace vqood::testing {
namespace {

using namespace kernels;

constexpr int copies = 3;

Shape repeated(Shape shape) {
  shape.n *= copies;
  return shape;
}

/// The mask's bits are part of the contract: every back end and the twin must draw the same.
std::uint64_t draw(std::uint64_t seed, std::uint64_t index) {
  constexpr std::uint64_t word = std::uint64_t{1} << 32U;
  std::uint64_t x = seed ^ ((index + 1) * 2654435769U % word);
  x = (x ^ (x / 65536)) * 2246822507U % word;
  x = (x ^ (x / 8192)) * 3266489909U % word;
  return x ^ (x / 65536);
}

void check_repeat(Device& device, DType real, const Shape& shape) {
  Trial trial(device, "Repeat " + to_text(shape));
  const Operand x = trial.input(real, shape);
  const View y = trial.output(real, repeated(shape));
  trial.run(Repeat{x, y});
  const std::int64_t size = shape.slice_size();
  trial.expect_exactly(
      y, tabulate(y.shape.size(), [&](auto i) { return x[i / size / copies * size + i % size]; }));
}

void check_mask(Device& device, DType real, const Shape& shape) {
  constexpr int layer = 5;
  constexpr double rate = 0.25;
  Trial trial(device, "Dropout " + to_text(shape));
  const Operand x = trial.input(real, repeated(shape));
  const Operand keys =
      trial.input(DType::i32, {shape.n}, tabulate(shape.n, [](auto i) { return 1000 * i - 7; }));
  const View y = trial.output(real, x.shape);
  trial.run(Dropout{x, keys, layer, rate, y});
  const std::int64_t size = shape.slice_size();
  trial.expect(
      y, tabulate(y.shape.size(), [&](auto i) {
        const auto key = static_cast<std::uint32_t>(static_cast<int>(keys[i / size / copies]));
        const std::uint64_t bits = draw(draw(draw(key, i / size % copies), layer), i % size);
        return std::ldexp(bits, -32) < rate ? 0 : x[i] / (1 - rate);
      }));
}

}  // namespace

void check_dropout(Device& device, DType real) {
  for (const Shape& shape : activation_shapes) {
    check_repeat(device, real, shape);
    check_mask(device, real, shape);
  }
}

}  // namespace vqood::testing
