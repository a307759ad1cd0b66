#include "engine/ops/memory.hpp"

#include "engine/autograd.hpp"
#include "engine/ops/convolution.hpp"
#include "support/error.hpp"

namespace vqood {

using namespace kernels;

namespace {

void address_backward(const Address& call, Gradients& gradients) {
  const Tensor dscores = like(call.scores);
  dscores.graph().add(
      {AddressGrad{call.weights, gradients.of(call.weights), gradients.of(call.entropy), dscores}});
  gradients.add(call.scores, dscores);
}

}  // namespace

Recollection read_memory(Tensor z, Tensor memory, float threshold) {
  require(memory.shape().n <= max_memory_items, "a memory may have at most {} items",
          max_memory_items);
  const Tensor scores = conv(z, memory, {}, {});
  const Address call{scores, threshold, like(scores),
                     z.graph().temporary(z.shape().with_channels(1))};
  z.graph().add(call, address_backward);
  return {conv_transpose(call.weights, memory, {}, {}), call.entropy};
}

}  // namespace vqood
