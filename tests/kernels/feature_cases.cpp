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

/// Sparse, so that some pixels have no masked neighbour.
Operand sparse_mask(Trial& trial, const Shape& shape) {
  return trial.input(DType::f32, shape.with_channels(1),
                     tabulate(shape.pixels(), [&](auto) { return trial.random().chance(0.15F); }));
}

void check_pixel_distance(Device& device, DType real, const Shape& shape) {
  Trial trial(device, "PixelDistance " + to_text(shape));
  const Block block{trial.input(real, shape), trial.input(real, shape), sparse_mask(trial, shape)};
  const View distances = trial.output(DType::f32, block.mask.shape);
  trial.run(PixelDistance{{block.reference, block.features, block.mask}, distances});
  const auto expected = [&](std::int64_t pixel) {
    const std::int64_t first = pixel - pixel % shape.slice_pixels();
    bool near = false;
    for (std::int64_t other = first; other < first + shape.slice_pixels(); ++other) {
      near = near || (block.mask[other] != 0 && std::abs(other / shape.w - pixel / shape.w) <= 1 &&
                      std::abs(other % shape.w - pixel % shape.w) <= 1);
    }
    double sum = 0;
    for (std::int64_t i = pixel * shape.c; near && i < (pixel + 1) * shape.c; ++i) {
      sum += std::pow(block.features[i] - block.reference[i], 2);
    }
    return std::sqrt(sum);
  };
  trial.expect(distances, tabulate(shape.pixels(), expected), 0);
}

void check_moments(Device& device, DType real, const Shape& shape) {
  constexpr int bands = 4;
  Trial trial(device, "MaskedMoments " + to_text(shape));
  const Operand x = trial.input(real, shape);
  const Operand mask = sparse_mask(trial, shape);
  const Shape totals{shape.n, bands, 1, shape.c};
  const MaskedMoments call{x, mask, trial.output(DType::f32, totals),
                           trial.output(DType::f32, totals)};
  trial.run(call);
  Values sums(totals.size());
  Values squares(totals.size());
  for (std::int64_t i = 0; i < shape.size(); ++i) {
    const std::int64_t pixel = i / shape.c;
    int band = bands - 1;
    while (pixel / shape.w % shape.h < shape.h * band / bands) --band;
    const std::int64_t at = (pixel / shape.slice_pixels() * bands + band) * shape.c + i % shape.c;
    sums[at] += mask[pixel] * x[i];
    squares[at] += mask[pixel] * x[i] * x[i];
  }
  trial.expect(call.sums, sums);
  trial.expect(call.squares, squares);
}

}  // namespace

void check_feature_distance(Device& device, DType real) {
  for (const int count : {1, 9, max_feature_blocks}) {
    check_distance(device, real, count);
    check_distance_grad(device, real, count);
  }
  for (const Shape& shape : activation_shapes) {
    check_pixel_distance(device, real, shape);
    check_moments(device, real, shape);
  }
}

}  // namespace vqood::testing
