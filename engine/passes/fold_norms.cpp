#include <algorithm>

#include "engine/ops/convolution.hpp"
#include "engine/passes/passes.hpp"

namespace vqood {

using namespace kernels;

void fold_norms(Graph& graph) {
  graph.rewrite([&](const Node& node) {
    const auto* normalize = std::get_if<Normalize>(&node.call);
    if (!normalize) return false;
    const std::optional<Conv> before = graph.producer<Conv>(normalize->x);
    if (!before || before->bias) return false;
    const NormOperands& norm = normalize->norm;
    const Tensors folded{before->weight, norm.mean, norm.variance, norm.weight, norm.bias};
    if (!std::ranges::all_of(folded, &Tensor::is_constant)) return false;

    const FoldNorm fold{before->weight, norm, like(before->weight), like(norm.bias)};
    graph.add({fold});
    graph.rename(conv(before->source, fold.folded_weight, fold.folded_bias, before->geometry),
                 normalize->y);
    return true;
  });
}

}  // namespace vqood
