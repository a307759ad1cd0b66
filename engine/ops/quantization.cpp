#include "engine/ops/quantization.hpp"

#include "engine/autograd.hpp"
#include "support/error.hpp"

namespace vqood {

using namespace kernels;

namespace {

/// The search takes no gradient itself: the rules below reach past it, to z or to the codebook.
NearestCodes search_behind(Tensor result) {
  return result.graph().producer<NearestCodes>(result).value();
}

void straight_through(const Quantize& call, Gradients& gradients) {
  gradients.add(search_behind(call.indices).z, gradients.of(call.quantized));
}

void move_codes(const CodeLosses& call, Gradients& gradients) {
  const NearestCodes search = search_behind(call.distances);
  const Tensor dcodebook = like(search.codebook);
  dcodebook.graph().add({CodeLossesGrad{search, gradients.of(call.compactness),
                                        gradients.of(call.separateness), dcodebook, call.squared}});
  gradients.add(search.codebook, dcodebook);
}

void move_latents(const CodeLosses& call, Gradients& gradients) {
  const NearestCodes search = search_behind(call.distances);
  const Tensor dz = like(search.z);
  dz.graph().add({QuantizeGrad{search, {}, gradients.of(call.compactness), dz, call.squared}});
  gradients.add(search.z, dz);
}

CodeLosses code_losses(Tensor distances, bool squared,
                       void (*backward)(const CodeLosses&, Gradients&)) {
  Graph& graph = distances.graph();
  const Shape per_slice{distances.shape().n};
  const CodeLosses call{distances, graph.temporary(per_slice), graph.temporary(per_slice), squared};
  graph.add(call, backward);
  return call;
}

}  // namespace

Quantization quantize(Tensor z, Tensor codebook, bool squared) {
  require(codebook.shape() == Shape{codebook.shape().n, 1, 1, z.shape().c},
          "The codes and the latents differ in dimension.");
  Graph& graph = z.graph();
  const Tensor indices = graph.temporary(z.shape().with_channels(2), DType::i32);
  const Tensor distances = graph.temporary(z.shape().with_channels(2));
  const Tensor quantized = like(z);
  graph.add({NearestCodes{z, codebook, indices, distances}});
  // The commitment is the compactness with the stop-gradient on the other side.
  const Tensor commitment = code_losses(distances, squared, move_latents).compactness;
  const CodeLosses losses = code_losses(distances, squared, move_codes);
  graph.add(Quantize{codebook, indices, quantized}, straight_through);
  return {z, quantized, indices, distances, losses.compactness, losses.separateness, commitment};
}

}  // namespace vqood
