#include "engine/autograd.hpp"

#include <algorithm>

#include "engine/ops/basic.hpp"

namespace vqood {

Tensor Gradients::of(Tensor tensor) const {
  const auto found = by_id_.find(tensor->id);
  return found == by_id_.end() ? Tensor() : found->second.reshaped(tensor.shape());
}

void Gradients::add(Tensor tensor, Tensor gradient) {
  if (!tensor) return;
  const Tensor before = of(tensor);
  by_id_[tensor->id] = before ? gradient + before : gradient;
}

Gradients differentiate(Tensor result, Tensor seed) {
  Graph& graph = result.graph();
  // The passes that change the algebra know nothing of backward nodes.
  graph.mark_simplified();
  Gradients gradients;
  gradients.add(result, seed);
  const auto has_gradient = [&](Tensor tensor) { return static_cast<bool>(gradients.of(tensor)); };
  for (std::size_t i = graph.nodes().size(); i-- > 0;) {
    // A copy, since the rule appends to the list.
    const Node node = graph.nodes()[i];
    if (node.backward && std::ranges::any_of(node.writes(), has_gradient)) {
      node.backward(node.call, gradients);
    }
  }
  return gradients;
}

}  // namespace vqood
