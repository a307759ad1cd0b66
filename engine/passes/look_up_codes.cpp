#include "engine/autograd.hpp"
#include "engine/ops/basic.hpp"
#include "engine/ops/convolution.hpp"
#include "engine/passes/passes.hpp"

namespace vqood {

using namespace kernels;

namespace {

/// [codes, taps down, taps across, result's channels]. The codes take no gradient from it.
Tensor table_of(Tensor codebook, const ConvOperands& layer, bool transposed) {
  const Tensor weight = transposed ? Tensor(layer.weight) : swap_outer_axes(layer.weight);
  const auto [dimension, h, w, channels] = weight.shape();
  const int codes = codebook.shape().n;
  const Tensor row = stop_gradient(codebook, layer.source.dtype).reshaped({1, 1, codes, dimension});
  return conv_transpose(row, weight.reshaped({dimension, 1, 1, h * w * channels}), {}, {})
      .reshaped({codes, h, w, channels});
}

void record_lookup(const Quantize& source, const ConvOperands& layer, bool transposed) {
  const Tensor table = table_of(source.codebook, layer, transposed);
  const Lookup lookup{layer.geometry, transposed, source.indices};
  const Tensor latents = table.graph().producer<NearestCodes>(source.indices).value().z;
  const auto backward = [=](const Call&, Gradients& gradients) {
    const Tensor dresult = gradients.of(layer.result);
    const Tensor dtable = like(table);
    table.graph().add({ConvLookupGrad{lookup, dresult, dtable}});
    gradients.add(table, dtable);
    add_bias_gradient(layer.bias, dresult, gradients);
    // The quantized map is never made, so its gradient goes straight through here.
    const auto adjoint = transposed ? conv : conv_transpose;
    gradients.add(latents, adjoint(dresult, layer.weight, {}, layer.geometry));
  };
  table.graph().add({ConvLookup{lookup, table, layer.bias, {}, layer.result}, backward});
}

}  // namespace

bool gains_by_looking_up(Tensor source, Tensor weight) {
  const std::optional<Quantize> quantize = source.graph().producer<Quantize>(source);
  if (!quantize || weight.shape().slice_pixels() > max_lookup_taps) return false;
  // Making the table costs what the layer would on as many pixels as there are codes.
  return weight.is_constant() || 2 * quantize->codebook.shape.pixels() < source.shape().pixels();
}

void look_up_codes(Graph& graph) {
  graph.rewrite([&](const Node& node) {
    const auto* transpose = std::get_if<ConvTranspose>(&node.call);
    const ConvOperands* layer = transpose;
    if (!layer) layer = std::get_if<Conv>(&node.call);
    if (!layer || !gains_by_looking_up(layer->source, layer->weight)) return false;
    record_lookup(graph.producer<Quantize>(layer->source).value(), *layer, transpose != nullptr);
    return true;
  });
}

}  // namespace vqood
