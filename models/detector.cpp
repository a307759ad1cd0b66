#include "models/detector.hpp"

#include "engine/ops/basic.hpp"

namespace vqood {

namespace {

constexpr int depth = 4;
constexpr ConvLayer before_norm{.kernel = 3, .pad = 1, .bias = false};
constexpr ConvLayer doubling{.kernel = 2, .stride = 2};

Tensor block(const Scope& scope, Tensor x, int width) {
  Tensor y = relu(batch_norm(scope / "norm1", conv(scope / "conv1", x, width, before_norm)));
  y = batch_norm(scope / "norm2", conv(scope / "conv2", y, width, before_norm));
  return relu(y + conv(scope / "skip", x, width));
}

Detection res_unet(const DetectorSize& size, const Scope& root, Tensor x) {
  const Scope scope = root / "detector";
  Tensors features;
  for (int level = 0; level <= depth; ++level) {
    x = block(scope / "enc" / level, level == 0 ? x : max_pool(x), size.width << level);
    features.push_back(x);
  }
  for (int i = 0; i < depth; ++i) {
    const Tensor across = features[depth - 1 - i];
    const int width = across.shape().c;
    const Tensor up = conv_transpose(scope / "up" / i, x, width, doubling);
    x = block(scope / "dec" / i, concat(up, across), width);
    features.push_back(x);
  }
  return {conv(scope / "head", x, size.logits), features};
}

std::vector<Parameter> parameters_of(const DetectorSize& size) {
  return Scope::discover(size.inputs, std::bind_front(res_unet, size));
}

}  // namespace

DetectorSize DetectorSize::of(const StateDict& state) {
  return {.inputs = saved_size(state, "detector.enc.0.conv1.weight", 1),
          .logits = saved_size(state, "detector.head.weight", 0),
          .width = saved_size(state, "detector.enc.0.conv1.weight", 0)};
}

Detector::Detector(Device& device, DetectorSize size)
    : size_(size), parameters_(device, parameters_of(size)) {}

Detector::Detector(Device& device, const StateDict& state)
    : size_(DetectorSize::of(state)), parameters_(device, parameters_of(size_), state) {}

Detection Detector::operator()(Tensor x, Mode mode) const {
  return res_unet(size_, Scope(x.graph(), parameters_, mode), x);
}

}  // namespace vqood
