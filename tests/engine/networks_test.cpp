// What the networks promise beyond their numbers, which tests/python/test_networks.py checks.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/ops/dropout.hpp"
#include "engine/ops/losses.hpp"
#include "engine/optimizer.hpp"
#include "models/objective.hpp"
#include "support/error.hpp"
#include "tests/engine/fixtures.hpp"
#include "tests/kernels/devices.hpp"

namespace vqood {
namespace {

constexpr Shape image{2, 16, 32, 1};

template <class Call>
std::ptrdiff_t count_calls(const Program& program, const auto& matches) {
  return std::ranges::count_if(program.calls(), [&](const kernels::Call& call) {
    return std::holds_alternative<Call>(call) && matches(std::get<Call>(call));
  });
}

TEST_CASE("a dropout mask follows its key, and any two are independent") {
  constexpr int size = 1 << 14;
  for (const auto& device : test_devices()) {
    Graph graph;
    const Tensor keys = graph.input({2}, DType::i32);
    const Tensor ones =
        repeat(graph.constant({2, 1, 1, size}, std::vector<float>(2UL * size, 1)), 2);
    const Tensors layers{dropout(ones, keys, 0, 0.5F), dropout(ones, keys, 1, 0.5F)};
    Program program(*device, graph, layers);
    const auto masks_for = [&](const std::vector<int>& values) {
      program.write<int>(keys, values);
      program.run();
      std::vector<std::vector<float>> masks;
      for (const Tensor layer : layers) {
        for (int slice = 0; slice < 4; ++slice) masks.push_back(program.read_pixel(layer, slice));
      }
      return masks;
    };
    const auto masks = masks_for({0, 1});
    CHECK(masks_for({1, 7})[0] == masks[2]);
    for (const auto& a : masks) {
      for (const auto& b : masks) {
        const double mean = std::inner_product(a.begin(), a.end(), b.begin(), 0.0) / size;
        CHECK(std::abs(mean - (&a == &b ? 2 : 1)) < 0.06);
      }
    }
  }
}

TEST_CASE("MC dropout computes once what its passes share") {
  Device& device = *test_devices().front();
  Detector unet(device, {1, 1, 4, DetectorKind::unet});
  unet.parameters().initialize(1);
  Random random{1};
  const std::vector<float> values = normal_values(image.size(), random);
  const auto run = [&](Passes passes, int shared_layers) {
    Graph graph(passes);
    const Tensor x = graph.input(image);
    const Tensor keys = graph.input({image.n}, DType::i32);
    const Tensor logits = unet(x, Mode::frozen, {keys, 3}).logits;
    Program program(device, graph, {logits});
    CHECK(count_calls<kernels::Conv>(program, [](const auto& conv) {
            return conv.source.shape.n == image.n;
          }) == shared_layers);
    program.write<float>(x, values);
    program.write<int>(keys, std::vector{3, 4});
    program.run();
    return program.read(logits);
  };
  // Three blocks, and with the pass half of the first layer in three more.
  CHECK(relative_error(run({}, 9), run(Passes::none(), 6)) < 1e-4);
}

TEST_CASE("a consensus of members is their mean") {
  for (const auto& device : test_devices()) {
    Graph graph;
    const Tensor sure = graph.constant({1, 1, 2, 1}, {200, 200});
    const Tensor torn = graph.constant({1, 1, 2, 1}, {200, -200});
    const Tensor entropy = consensus({sure, torn}, 1).entropy;
    Program program(*device, graph, {entropy});
    program.run();
    CHECK(relative_error(program.read(entropy), {0, std::log(2.0F)}) < 1e-6);
  }
}

TEST_CASE("a term of weight 0 costs no backward work") {
  Device& device = *test_devices().front();
  const Detector detector(device, {1, 1, 4});
  Autoencoder vqvae(device, {1, 8, 4, 4});
  const auto backward_calls = [&](const LossWeights& weights) {
    Graph graph;
    const Tensor x = graph.input(image);
    const Tensor frame = graph.input(image);
    const Reconstruction made = vqvae(x, Mode::training);
    const Original original{x, detector(x, Mode::frozen).features, frame, frame};
    const auto terms =
        autoencoder_loss_terms(made, compare(detector, original, made.image), weights);
    Tensors outputs;
    for (const LossTerm& term : terms) outputs.push_back(term.per_slice);
    Optimizer optimizer(vqvae.parameters(), 0);
    const Program program = optimizer.compile(outputs.front(), outputs);
    const auto any = [](const auto&) { return true; };
    return std::vector{count_calls<kernels::MaxPoolGrad>(program, any),
                       count_calls<kernels::CodeLossesGrad>(program, any),
                       count_calls<kernels::QuantizeGrad>(program, any)};
  };
  using Counts = std::vector<std::ptrdiff_t>;
  CHECK(backward_calls({.commitment = 1}) == Counts{4, 2, 2});
  CHECK(backward_calls({.compactness = 0, .separateness = 0, .perceptual = 0}) == Counts{0, 0, 0});
  CHECK_THROWS_WITH_AS(backward_calls({0, 0, 0, 0}), doctest::Contains("weight 0"), Error);
}

}  // namespace
}  // namespace vqood
