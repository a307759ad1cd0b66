#include "engine/optimizer.hpp"

#include <doctest/doctest.h>

#include "engine/ops/convolution.hpp"
#include "engine/ops/losses.hpp"
#include "tests/engine/fixtures.hpp"
#include "tests/kernels/devices.hpp"

namespace vqood {
namespace {

/// The gradient of the second of two steps on one batch.
std::vector<float> gradient_in_pieces(Device& device, int pieces) {
  constexpr Shape batch{4, 5, 6, 3};
  Random random{1};
  const std::vector<float> images = normal_values(batch.size(), random);
  Parameters parameters(device, {{"weight", {3, 3, 1, 1}, 0, 1}});
  parameters.initialize(2);

  Graph graph;
  const Shape piece{batch.n / pieces, batch.h, batch.w, batch.c};
  const Tensor x = graph.input(piece);
  const Tensor y = conv(x, graph.external(parameters.view("weight"), Storage::state), {}, {});
  const Tensor mask = graph.constant(piece.with_channels(1), std::vector(piece.pixels(), 1.0F));
  Optimizer optimizer(parameters, 0, pieces);
  Program program = optimizer.compile(masked_distance({x}, {y}, {mask}), {});
  for (int step = 0; step < 2; ++step) {
    for (int i = 0; i < pieces; ++i) {
      program.write(x, std::span(images).subspan(i * piece.size(), piece.size()));
      program.run();
      optimizer.add_piece(i);
    }
    optimizer.step(0.1);
  }
  return optimizer.gradients().at("weight").values;
}

TEST_CASE("a batch in pieces trains as it does whole") {
  for (const auto& device : test_devices()) {
    CHECK(relative_error(gradient_in_pieces(*device, 4), gradient_in_pieces(*device, 1)) < 1e-5);
  }
}

}  // namespace
}  // namespace vqood
