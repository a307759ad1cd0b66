#pragma once

#include "engine/graph.hpp"

namespace vqood {

/// The passes that change the algebra. They run before differentiation, so that the backward pass
/// gains too; running them again changes nothing.
void simplify(Graph& graph);

/// The passes that come last, once it is known which tensors are wanted.
void finalize(Graph& graph, const Tensors& outputs);

/// Folds a frozen batch norm into the frozen convolution before it.
void fold_norms(Graph& graph);

/// Drops the nodes on which neither an output nor any state depends.
void prune(Graph& graph, const Tensors& outputs);

/// Moves sums, ReLUs and gates into the calls that produce their operands.
void fuse_epilogues(Graph& graph, const Tensors& outputs);

}  // namespace vqood
