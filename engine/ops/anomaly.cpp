#include "engine/ops/anomaly.hpp"

#include "engine/autograd.hpp"
#include "engine/ops/basic.hpp"
#include "engine/ops/convolution.hpp"
#include "support/error.hpp"

namespace vqood {

using namespace kernels;

namespace {

/// The chain rule where each element of `result` depends on an equal run of x, with these slopes.
void pass_back(Tensor result, Tensor x, Tensor slopes, float scale, Gradients& gradients) {
  const auto run = static_cast<int>(x.shape().size() / result.shape().size());
  const Tensor runs = slopes.reshaped(result.shape().with_channels(run));
  const Tensor dx = like(x);
  dx.graph().add({ScalePixels{runs, gradients.of(result), scale, dx.reshaped(runs.shape())}});
  gradients.add(x, dx);
}

void length_backward(const SquaredLength& call, Gradients& gradients) {
  pass_back(call.squares, call.x, call.x, 2, gradients);
}

void huber_backward(const PseudoHuber& call, Gradients& gradients) {
  if (gradients.of(call.anomaly)) pass_back(call.anomaly, call.squares, call.slopes, 1, gradients);
}

void mean_backward(const MaskedMean& call, Gradients& gradients) {
  pass_back(call.means, call.x, call.slopes, 1, gradients);
}

void outlier_backward(const OutlierLoss& call, Gradients& gradients) {
  pass_back(call.losses, call.scores, call.slopes, 1, gradients);
}

Tensor one_channel_like(Tensor x) {
  return x.graph().temporary(x.shape().with_channels(1));
}

void require_alike(Tensor map, Tensor other) {
  require(map.shape().c == 1 && map.shape() == other.shape() && map.dtype() == DType::f32 &&
              other.dtype() == DType::f32,
          "Maps are not of one shape, with one f32 channel.");
}

}  // namespace

Tensor squared_length(Tensor x) {
  const Tensor squares = one_channel_like(x);
  x.graph().add(SquaredLength{x, squares}, length_backward);
  return squares;
}

Tensor squared_distances(Tensor x, Tensor points) {
  const auto [n, h, w, c] = x.shape();
  const int count = points.shape().n;
  // One layer gives all the differences: it copies x for each point, and has that as its bias.
  const Shape shape{count * c, 1, 1, c};
  std::vector<float> copying(shape.size());
  for (std::int64_t row = 0; row < shape.n; ++row) copying[row * c + row % c] = 1;
  const Tensor differences =
      conv(cast(x, DType::f32), x.graph().constant(shape, std::move(copying)),
           -1 * points.reshaped({.c = shape.n}), {});
  return squared_length(differences.reshaped({n, h, w * count, c})).reshaped({n, h, w, count});
}

AnomalyMap pseudo_huber(Tensor squares) {
  require(squares.dtype() == DType::f32, "Squared distances are not f32.");
  const AnomalyMap map{one_channel_like(squares), one_channel_like(squares)};
  squares.graph().add(PseudoHuber{squares, map.anomaly, map.probability, like(squares)},
                      huber_backward);
  return map;
}

Tensor masked_mean(Tensor map, Tensor mask) {
  require_alike(map, mask ? mask : map);
  const Tensor means = map.graph().temporary({map.shape().n});
  map.graph().add(MaskedMean{map, mask, means, like(map)}, mean_backward);
  return means;
}

Tensor outlier_loss(Tensor scores, Tensor outlier) {
  require_alike(scores, outlier);
  const Tensor losses = like(scores);
  losses.graph().add(OutlierLoss{scores, outlier, losses, like(scores)}, outlier_backward);
  return losses;
}

}  // namespace vqood
