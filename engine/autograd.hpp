#pragma once

#include <unordered_map>

#include "engine/graph.hpp"

namespace vqood {

/// The gradients found so far, as a backward rule sees them.
class Gradients {
 public:
  /// Nothing, if the objective does not depend on `tensor`.
  [[nodiscard]] Tensor of(Tensor tensor) const;
  /// Adds to the gradient of `tensor`, unless that is an absent operand.
  void add(Tensor tensor, Tensor gradient);

 private:
  std::unordered_map<int, Tensor> by_id_;
};

/// Appends the nodes that compute the gradient of sum(seed * result) with respect to everything
/// that it depends on. Those that no program's output needs are pruned, and cost nothing.
Gradients differentiate(Tensor result, Tensor seed);

}  // namespace vqood
