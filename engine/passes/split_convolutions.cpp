#include "engine/ops/basic.hpp"
#include "engine/ops/convolution.hpp"
#include "engine/passes/passes.hpp"

namespace vqood {

using namespace kernels;

void split_convolutions(Graph& graph) {
  graph.rewrite([&](const Node& node) {
    const auto* whole = std::get_if<Conv>(&node.call);
    const std::optional<Concat> parts =
        whole ? graph.producer<Concat>(whole->source) : std::nullopt;
    if (!parts) return false;
    const auto gains = [&](Tensor part) {
      return (graph.passes().compose_layers && gains_by_composing(part, *whole)) ||
             (graph.passes().look_up_codes && gains_by_looking_up(part, whole->weight));
    };
    if (!gains(parts->left) && !gains(parts->right)) return false;

    const auto [left_weight, right_weight] = split(whole->weight, parts->left.shape.c);
    const Tensor left = conv(parts->left, left_weight, whole->bias, whole->geometry);
    graph.rename(conv(parts->right, right_weight, {}, whole->geometry) + left, whole->result);
    return true;
  });
}

}  // namespace vqood
