// The CPU's own convolutions against oneDNN's direct ones in f32, on shapes that reach the edges of
// tiles, groups, blocks, panels and segments.

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <hwy/aligned_allocator.h>
#include <hwy/targets.h>
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <span>
#include <vector>

#include "kernels/cpu/onednn.hpp"
#include "tests/kernels/layer.hpp"

namespace vqood::kernels::cpu {
namespace {

using Floats = std::vector<float>;
using testing::Layer;

constexpr Layer layers[] = {{3, {1, 1}, {1, 1, 1, 32}, 32},    {3, {1, 1}, {3, 2, 19, 16}, 48},
                            {3, {1, 1}, {3, 47, 51, 32}, 32},  {3, {1, 1}, {2, 15, 15, 272}, 144},
                            {3, {1, 1}, {1, 30, 22, 48}, 16},  {4, {2, 1}, {1, 2, 2, 32}, 32},
                            {4, {2, 1}, {3, 101, 98, 16}, 48}, {4, {2, 1}, {2, 38, 33, 144}, 160},
                            {3, {1, 1}, {2, 19, 29, 4}, 32},   {3, {1, 1}, {2, 1, 12, 1}, 6},
                            {4, {2, 1}, {2, 20, 48, 4}, 64},   {4, {2, 1}, {2, 7, 27, 3}, 18}};

enum class Kind : std::uint8_t { conv, transposed, weight_grad };

struct Case {
  Layer layer;
  Kind kind;
  /// With a bias and a whole epilogue, and a constant weight.
  bool frozen;
};

/// Memory between two runs of NaN, which spoil a stray read and show a stray write.
class Memory {
 public:
  explicit Memory(std::size_t bytes) : bytes_(bytes + 2 * guard, filler) {}

  std::byte* data() { return bytes_.data() + guard; }
  [[nodiscard]] bool intact() const {
    const auto untouched = [](auto run) { return std::ranges::count(run, filler) == guard; };
    return untouched(std::span(bytes_).first(guard)) && untouched(std::span(bytes_).last(guard));
  }

 private:
  static constexpr std::ptrdiff_t guard = 4096;
  static constexpr std::byte filler{0xff};
  hwy::AlignedVector<std::byte> bytes_;
};

/// One case's operands. They hold the same values in either type, and every slice of an activation
/// is alike if `alike`.
class Experiment {
 public:
  Experiment(const Case& test, DType real, bool alike = false) : kind_(test.kind), alike_(alike) {
    const Layer& layer = test.layer;
    if (kind_ == Kind::weight_grad) {
      result_ = blank(DType::f32, layer.weight());
      gradient_ = {layer.geometry, drawn(real, layer.x), drawn(real, layer.y()), result_};
      return;
    }
    const bool transposed = kind_ == Kind::transposed;
    result_ = blank(real, transposed ? layer.x : layer.y());
    product_ = {.geometry = layer.geometry,
                .source = drawn(real, transposed ? layer.y() : layer.x),
                .weight = drawn(DType::f32, layer.weight(), 0.125F),
                .constant_weight = test.frozen,
                .result = result_};
    if (!test.frozen) return;
    product_.bias = drawn(DType::f32, {.c = result_.shape.c});
    product_.epilogue = {drawn(real, result_.shape), true};
  }

  Floats direct() {
    return run(kind_ == Kind::weight_grad ? prepare_direct(gradient_)
                                          : prepare_direct(product_, kind_ == Kind::transposed));
  }

  Floats chosen() {
    if (kind_ == Kind::weight_grad) return run(prepare(gradient_));
    return run(kind_ == Kind::conv ? prepare(Conv{product_}) : prepare(ConvTranspose{product_}));
  }

 private:
  View blank(DType dtype, Shape shape) {
    return {memories_.emplace_back(shape.size() * size_of(dtype)).data(), dtype, shape};
  }

  View drawn(DType dtype, Shape shape, float scale = 1) {
    const View view = blank(dtype, shape);
    const std::int64_t period = alike_ && scale == 1 ? shape.size() / shape.n : shape.size();
    std::uniform_real_distribution<float> uniform(-scale, scale);
    with_real_type(dtype, [&]<class Real>(Real) {
      Real* values = view.as<Real>();
      for (std::int64_t i = 0; i < shape.size(); ++i) {
        values[i] = i < period ? Real(float(BFloat16(uniform(random_)))) : values[i - period];
      }
    });
    return view;
  }

  Floats run(const PreparedCall& call) {
    call.run(memories_.emplace_back(call.workspace_bytes).data());
    CHECK(std::ranges::all_of(memories_, &Memory::intact));
    return with_real_type(result_.dtype, [&]<class Real>(Real) {
      return Floats(result_.as<Real>(), result_.as<Real>() + result_.shape.size());
    });
  }

  Kind kind_;
  bool alike_;
  std::minstd_rand random_{1};
  std::vector<Memory> memories_;
  ConvOperands product_;
  ConvWeightGrad gradient_;
  View result_;
};

double relative_error(const Floats& values, const Floats& expected) {
  double error = 0;
  double norm = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    error += std::pow(values[i] - expected[i], 2);
    norm += std::pow(expected[i], 2);
  }
  return std::sqrt(error / norm);
}

void for_each_case(auto check) {
  for (const Layer& layer : layers) {
    for (const Case& test :
         {Case{layer, Kind::conv, false}, Case{layer, Kind::conv, true},
          Case{layer, Kind::transposed, false}, Case{layer, Kind::transposed, true},
          Case{layer, Kind::weight_grad, false}}) {
      INFO(fmt::format("{0}x{0} of {1}x{2}x{3}x{4} to {5}, kind {6}, frozen {7}", layer.size,
                       layer.x.n, layer.x.h, layer.x.w, layer.x.c, layer.y_channels,
                       static_cast<int>(test.kind), test.frozen));
      check(test);
    }
  }
}

DType fastest_real() {
  return has_bf16_instructions() ? DType::bf16 : DType::f32;
}

TEST_CASE("convolutions equal the direct ones, in every instruction set") {
  for_each_case([](const Case& test) {
    const Floats expected = Experiment(test, DType::f32).direct();
    // A lower bit is a better target, so these leave the best, AVX2 and SSE2.
    for (const std::int64_t disabled : {0LL, HWY_AVX2 - 1, HWY_SSE2 - 1}) {
      CAPTURE(disabled);
      hwy::DisableTargets(disabled);
      CHECK(relative_error(Experiment(test, DType::f32).chosen(), expected) < 1e-5);
    }
    hwy::DisableTargets(0);
    CHECK(relative_error(Experiment(test, fastest_real()).chosen(), expected) < 6e-3);
  });
}

TEST_CASE("a result depends neither on the threads nor on a slice's place in the batch") {
  const int threads = omp_get_max_threads();
  const DType real = has_amx() ? DType::f32 : fastest_real();
  for_each_case([&](const Case& test) {
    // oneDNN, which has the other calls of a thin layer, makes no such promise.
    if (test.layer.x.c < 16 && test.kind != Kind::transposed) return;
    omp_set_num_threads(1);
    const Floats alone = Experiment(test, real, true).chosen();
    omp_set_num_threads(5);
    CHECK(Experiment(test, real, true).chosen() == alone);
    if (test.kind == Kind::weight_grad) return;
    const auto slice = std::ssize(alone) / test.layer.x.n;
    CHECK(std::equal(alone.begin() + slice, alone.end(), alone.begin()));
  });
  omp_set_num_threads(threads);
}

}  // namespace
}  // namespace vqood::kernels::cpu
