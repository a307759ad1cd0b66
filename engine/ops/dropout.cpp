#include "engine/ops/dropout.hpp"

#include "engine/autograd.hpp"
#include "support/error.hpp"

namespace vqood {

using namespace kernels;

namespace {

void dropout_backward(const Dropout& call, Gradients& gradients) {
  gradients.add(call.x, dropout(gradients.of(call.y), call.keys, call.layer, call.rate));
}

}  // namespace

Tensor repeat(Tensor x, int copies) {
  if (copies == 1) return x;
  const auto [n, h, w, c] = x.shape();
  const Tensor y = x.graph().temporary({n * copies, h, w, c}, x.dtype());
  y.graph().add({Repeat{x, y}});
  return y;
}

Tensor dropout(Tensor x, Tensor keys, int layer, float rate) {
  require(rate >= 0 && rate < 1, "A dropout rate of {} is not from 0 to below 1.", rate);
  require(keys.dtype() == DType::i32 && x.shape().n % keys.shape().n == 0,
          "The dropout keys do not fit the slices.");
  const Tensor y = like(x);
  y.graph().add(Dropout{x, keys, layer, rate, y}, dropout_backward);
  return y;
}

}  // namespace vqood
