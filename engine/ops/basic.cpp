#include "engine/ops/basic.hpp"

#include "engine/autograd.hpp"
#include "support/error.hpp"

namespace vqood {

using namespace kernels;

namespace {

Tensor pointwise(Pointwise call);

void pointwise_backward(const Pointwise& call, Gradients& gradients) {
  Tensor dy = gradients.of(call.y);
  // Gated by the result, not by x, so that x need not be kept and the ReLU can be fused.
  if (call.epilogue.relu) dy = pointwise({.x = dy, .gate = call.y});
  gradients.add(call.x, call.scale == 1 ? dy : call.scale * dy);
  gradients.add(call.epilogue.addend, dy);
}

Tensor pointwise(Pointwise call) {
  const Tensor y = call.y = like(call.x);
  y.graph().add(call, pointwise_backward);
  return y;
}

void cast_backward(const Cast& call, Gradients& gradients) {
  gradients.add(call.x, cast(gradients.of(call.y), call.x.dtype));
}

void concat_backward(const Concat& call, Gradients& gradients) {
  const auto [dleft, dright] = split(gradients.of(call.y), call.left.shape.c);
  gradients.add(call.left, dleft);
  gradients.add(call.right, dright);
}

void swap_backward(const SwapOuterAxes& call, Gradients& gradients) {
  gradients.add(call.x, swap_outer_axes(gradients.of(call.y)));
}

void max_pool_backward(const MaxPool& call, Gradients& gradients) {
  const Tensor dx = like(call.x);
  dx.graph().add({MaxPoolGrad{call.x, gradients.of(call.y), dx}});
  gradients.add(call.x, dx);
}

}  // namespace

Tensor operator+(Tensor a, Tensor b) {
  require(a.shape() == b.shape() && a.dtype() == b.dtype(), "Terms differ in shape or type.");
  return pointwise({.x = a, .epilogue = {.addend = b}});
}

Tensor operator*(float scale, Tensor x) {
  return pointwise({.x = x, .scale = scale});
}

Tensor relu(Tensor x) {
  return pointwise({.x = x, .epilogue = {.relu = true}});
}

Tensor cast(Tensor x, DType dtype) {
  if (x.dtype() == dtype) return x;
  const Tensor y = x.graph().temporary(x.shape(), dtype);
  y.graph().add(Cast{x, y}, cast_backward);
  return y;
}

Tensor concat(Tensor left, Tensor right) {
  require(left.shape().with_channels(1) == right.shape().with_channels(1) &&
              left.dtype() == right.dtype(),
          "Concatenated tensors differ in more than their channels.");
  const Shape shape = left.shape().with_channels(left.shape().c + right.shape().c);
  const Tensor y = left.graph().temporary(shape, left.dtype());
  y.graph().add(Concat{left, right, y}, concat_backward);
  return y;
}

std::pair<Tensor, Tensor> split(Tensor x, int left_channels) {
  Graph& graph = x.graph();
  const Tensor left = graph.temporary(x.shape().with_channels(left_channels), x.dtype());
  const Tensor right =
      graph.temporary(x.shape().with_channels(x.shape().c - left_channels), x.dtype());
  graph.add({SliceChannels{x, 0, left}, [=](const Call&, Gradients& gradients) {
               require(static_cast<bool>(gradients.of(right)), "Half of a split has no gradient.");
               gradients.add(x, concat(gradients.of(left), gradients.of(right)));
             }});
  graph.add({SliceChannels{x, left_channels, right}});
  return {left, right};
}

Tensor swap_outer_axes(Tensor x) {
  const auto [n, h, w, c] = x.shape();
  const Tensor y = x.graph().temporary({c, h, w, n});
  y.graph().add(SwapOuterAxes{x, y}, swap_backward);
  return y;
}

Tensor stop_gradient(Tensor x, DType dtype) {
  const Tensor y = x.graph().temporary(x.shape(), dtype);
  y.graph().add({x.dtype() == dtype ? Call(Pointwise{.x = x, .y = y}) : Call(Cast{x, y})});
  return y;
}

Tensor max_pool(Tensor x) {
  const auto [n, h, w, c] = x.shape();
  require(h % 2 == 0 && w % 2 == 0, "Pooling needs an even size, not {}x{}.", h, w);
  const Tensor y = x.graph().temporary({n, h / 2, w / 2, c}, x.dtype());
  y.graph().add(MaxPool{x, y}, max_pool_backward);
  return y;
}

}  // namespace vqood
