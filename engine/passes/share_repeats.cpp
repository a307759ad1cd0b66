#include "engine/ops/basic.hpp"
#include "engine/ops/convolution.hpp"
#include "engine/ops/dropout.hpp"
#include "engine/passes/passes.hpp"

namespace vqood {

using namespace kernels;

void share_repeats(Graph& graph) {
  graph.rewrite([&](const Node& node) {
    const auto* whole = std::get_if<Conv>(&node.call);
    const auto parts = whole ? graph.producer<Concat>(whole->source) : std::nullopt;
    const auto repeated = parts ? graph.producer<Repeat>(parts->right) : std::nullopt;
    if (!repeated) return false;

    const auto [left_weight, right_weight] = split(whole->weight, parts->left.shape.c);
    const Tensor once = conv(repeated->x, right_weight, {}, whole->geometry);
    const Tensor right = repeat(once, repeated->y.shape.n / repeated->x.shape.n);
    graph.rename(conv(parts->left, left_weight, whole->bias, whole->geometry) + right,
                 whole->result);
    return true;
  });
}

}  // namespace vqood
