#include <fmt/format.h>

#include <cmath>

#include "tests/kernels/cases.hpp"
#include "tests/kernels/trial.hpp"

namespace vqood::testing {
namespace {

using namespace kernels;

// What each slice of a case looks like.
enum Slice : std::uint8_t { pieces, empty, whole, identical, slices };

struct Block {
  Operand reference;
  Operand features;
  Operand mask;

  [[nodiscard]] std::int64_t slice_of(std::int64_t i) const {
    return i / (features.shape.size() / slices);
  }
  [[nodiscard]] double difference(std::int64_t i) const {
    return mask[i / features.shape.c] == 0 ? 0 : features[i] - reference[i];
  }
};

Block make_block(Trial& trial, DType real, Shape shape) {
  shape.n = slices;
  const Values mask = tabulate(shape.pixels(), [&](auto pixel) {
    const auto slice = pixel / shape.slice_pixels();
    return slice == whole || (slice != empty && trial.random().chance(0.4F));
  });
  const Values reference = trial.normal(shape);
  const Values features = tabulate(shape.size(), [&](auto i) {
    if (mask[i / shape.c] == 0) return not_a_number;
    const bool same = i / shape.c / shape.slice_pixels() == identical;
    return reference[i] + (same ? 0 : trial.random().normal());
  });
  return {trial.input(real, shape, reference), trial.input(real, shape, features),
          trial.input(DType::f32, shape.with_channels(1), mask)};
}

struct Blocks {
  Blocks(Trial& trial, DType real, int count) : operands{count}, norms(slices * count) {
    for (int b = 0; b < count; ++b) {
      const Shape shape = activation_shapes[(b + 5) % std::size(activation_shapes)];
      const Block& block = list.emplace_back(make_block(trial, real, shape));
      operands.blocks[b] = {block.reference, block.features, block.mask};
      for (std::int64_t i = 0; i < block.features.shape.size(); ++i) {
        norms[block.slice_of(i) * count + b] += std::pow(block.difference(i), 2);
      }
    }
    for (double& norm : norms) norm = std::sqrt(norm);
  }

  FeatureBlocks operands;
  Values norms;
  std::vector<Block> list;
};

void check_distance(Device& device, DType real, int count) {
  Trial trial(device, fmt::format("FeatureDistance of {} blocks", count));
  const Blocks blocks(trial, real, count);
  const View norms = trial.output(DType::f32, {slices, 1, 1, count});
  const View total = trial.output(DType::f32, {slices});
  trial.run(FeatureDistance{blocks.operands, norms, total});
  Values sums(slices);
  for (int i = 0; i < slices * count; ++i) sums[i / count] += blocks.norms[i];
  trial.expect(norms, blocks.norms, 0);
  trial.expect(total, sums, 0);
}

void check_distance_grad(Device& device, DType real, int count) {
  Trial trial(device, fmt::format("FeatureDistanceGrad of {} blocks", count));
  const Blocks blocks(trial, real, count);
  const Operand norms = trial.input(DType::f32, {slices, 1, 1, count}, blocks.norms);
  const Operand dtotal = trial.input(DType::f32, {slices});
  FeatureDistanceGrad call{blocks.operands, norms, dtotal};
  for (int b = 0; b < count; ++b) {
    call.dfeatures[b] = trial.output(real, blocks.list[b].features.shape);
  }
  trial.run(call);
  for (int b = 0; b < count; ++b) {
    const Block& block = blocks.list[b];
    const auto expected = [&](auto i) {
      const double norm = norms[block.slice_of(i) * count + b];
      return norm == 0 ? 0 : dtotal[block.slice_of(i)] * block.difference(i) / norm;
    };
    trial.expect(call.dfeatures[b], tabulate(block.features.shape.size(), expected), 0);
  }
}

}  // namespace

void check_feature_distance(Device& device, DType real) {
  for (const int count : {1, 9, max_feature_blocks}) {
    check_distance(device, real, count);
    check_distance_grad(device, real, count);
  }
}

}  // namespace vqood::testing
