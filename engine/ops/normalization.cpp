#include "engine/ops/normalization.hpp"

#include "engine/autograd.hpp"

namespace vqood {

using namespace kernels;

namespace {

template <bool OwnStatistics>
void normalize_backward(const Normalize& call, Gradients& gradients) {
  const Tensor dy = gradients.of(call.y);
  const Tensor dweight = like(call.norm.weight);
  const Tensor dbias = like(call.norm.bias);
  const Tensor dx = like(call.x);
  dy.graph().add({NormalizeParameterGrad{call.x, call.norm, dy, dweight, dbias}});
  dy.graph().add({OwnStatistics ? NormalizeInputGrad{call.x, call.norm, dy, dweight, dbias, dx}
                                : NormalizeInputGrad{call.x, call.norm, dy, {}, {}, dx}});
  gradients.add(call.norm.weight, dweight);
  gradients.add(call.norm.bias, dbias);
  gradients.add(call.x, dx);
}

template <bool OwnStatistics>
Tensor normalize(Tensor x, const NormOperands& norm) {
  const Normalize call{.x = x, .norm = norm, .y = like(x)};
  x.graph().add(call, normalize_backward<OwnStatistics>);
  return call.y;
}

}  // namespace

Tensor batch_norm_training(Tensor x, const BatchNormTensors& norm) {
  const Tensor mean = like(norm.running_mean);
  const Tensor variance = like(norm.running_variance);
  x.graph().add({BatchStatistics{x, mean, variance, norm.running_mean, norm.running_variance}});
  return normalize<true>(x, {mean, variance, norm.weight, norm.bias});
}

Tensor batch_norm_evaluation(Tensor x, const BatchNormTensors& norm) {
  return normalize<false>(x, {norm.running_mean, norm.running_variance, norm.weight, norm.bias});
}

}  // namespace vqood
