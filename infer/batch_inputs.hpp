#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "data/batch.hpp"
#include "engine/ops/basic.hpp"
#include "engine/program.hpp"

namespace vqood {

/// The shape of a batch that keeps the device busy, for work whose result does not depend on it.
inline Shape efficient_batch(const Device& device, Shape slice) {
  constexpr std::int64_t most = 32;
  const auto fitting = static_cast<std::int64_t>(device.efficient_batch_pixels());
  slice.n = static_cast<int>(std::clamp<std::int64_t>(fitting / slice.slice_pixels(), 1, most));
  return slice;
}

/// Some consecutive slices of an array that holds `slices` of them.
template <class T>
std::span<const T> slices_of(const std::vector<T>& all, int slices, int first, int count = 1) {
  const std::size_t size = all.size() / slices;
  return std::span(all).subspan(first * size, count * size);
}

inline Tensors joined(Tensors first, const Tensors& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// A Batch, as the inputs of a graph.
struct BatchInputs {
  Tensor input;
  Tensor image;  ///< The input, in the precision of the activations.
  Tensor frame;
  Tensor gland;
  Tensor target;
  Tensor outlier;
  Tensor dropout_keys;  ///< No part of a Batch: whoever wants dropout writes them.

  BatchInputs(Graph& graph, Shape shape, DType precision)
      : input(graph.input(shape)),
        image(cast(input, precision)),
        frame(graph.input(shape.with_channels(1))),
        gland(graph.input(shape.with_channels(1))),
        target(graph.input(shape.with_channels(1), DType::i32)),
        outlier(graph.input({.n = shape.n})),
        dropout_keys(graph.input({.n = shape.n}, DType::i32)) {}

  /// Writes the batch's slices from `first` on, as many as there are and as fit, and says how many.
  int write(Program& program, const Batch& batch, int first = 0) const {
    const int count = std::min(input.shape().n, batch.slices - first);
    program.write(input, slices_of(batch.input, batch.slices, first, count));
    program.write(frame, slices_of(batch.frame, batch.slices, first, count));
    program.write(gland, slices_of(batch.gland, batch.slices, first, count));
    program.write(target, slices_of(batch.target, batch.slices, first, count));
    program.write(outlier, slices_of(batch.outlier, batch.slices, first, count));
    return count;
  }
};

}  // namespace vqood
