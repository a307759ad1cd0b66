#include "models/layers.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "engine/ops/convolution.hpp"
#include "engine/ops/normalization.hpp"
#include "support/error.hpp"

namespace vqood {

namespace {

/// `fan_in` is how many products make one result. The weights start so that they keep a signal's
/// variance; PyTorch's smaller ones let it fade, and the VQ-VAE2 then learns nothing for a while.
Tensor weight_of(const Scope& scope, int first_axis, int second_axis, int kernel, int fan_in) {
  const float spread = std::sqrt(3 / static_cast<float>(fan_in));
  return scope.get({"weight", {first_axis, second_axis, kernel, kernel}, 0, spread});
}

Tensor bias_of(const Scope& scope, int channels, ConvLayer layer) {
  return layer.bias ? scope.get({"bias", {channels}}) : Tensor();
}

}  // namespace

Scope::Scope(Graph& graph, const Parameters& parameters, Mode mode)
    : source_([&graph, &parameters, mode](const Parameter& parameter) {
        return graph.external(parameters.view(parameter.name),
                              mode == Mode::frozen ? Storage::constant : Storage::state);
      }),
      mode_(mode) {}

std::vector<Parameter> Scope::discover(int channels,
                                       const std::function<void(const Scope&, Tensor)>& network) {
  constexpr int size = 64;
  Graph graph;
  std::vector<Parameter> found;
  const Scope scope([&](const Parameter& parameter) {
    found.push_back(parameter);
    return graph.input(parameter.shape());
  });
  network(scope, graph.input({1, size, size, channels}));
  return found;
}

Scope Scope::operator/(std::string_view name) const {
  Scope child = *this;
  child.prefix_.append(name).push_back('.');
  return child;
}

Tensor Scope::get(Parameter parameter) const {
  parameter.name.insert(0, prefix_);
  return source_(parameter);
}

Tensor conv(const Scope& scope, Tensor x, int channels, ConvLayer layer) {
  const int fan_in = x.shape().c * layer.kernel * layer.kernel;
  const Tensor weight = weight_of(scope, channels, x.shape().c, layer.kernel, fan_in);
  return conv(x, weight, bias_of(scope, channels, layer), {layer.stride, layer.pad});
}

Tensor conv_transpose(const Scope& scope, Tensor x, int channels, ConvLayer layer) {
  const int fan_in = x.shape().c * layer.kernel * layer.kernel / (layer.stride * layer.stride);
  const Tensor weight = weight_of(scope, x.shape().c, channels, layer.kernel, fan_in);
  return conv_transpose(x, weight, bias_of(scope, channels, layer), {layer.stride, layer.pad});
}

Tensor batch_norm(const Scope& scope, Tensor x) {
  const auto filled = [&](const char* name, float value, bool trainable) {
    return scope.get({name, {x.shape().c}, value, 0, trainable});
  };
  const BatchNormTensors norm{filled("weight", 1, true), filled("bias", 0, true),
                              filled("running_mean", 0, false), filled("running_var", 1, false)};
  return scope.mode() == Mode::training ? batch_norm_training(x, norm)
                                        : batch_norm_evaluation(x, norm);
}

bool has_saved(const StateDict& state, std::string_view prefix, std::string_view part) {
  return std::ranges::any_of(std::views::keys(state), [&](const std::string& name) {
    return name.starts_with(prefix) && name.find(part) != std::string::npos;
  });
}

int saved_size(const StateDict& state, const std::string& name, std::size_t axis) {
  constexpr int limit = 1 << 16;
  const auto found = state.find(name);
  require(found != state.end(), "the tensor {} is missing", name);
  const std::vector<std::int64_t>& dims = found->second.dims;
  require(axis < dims.size() && dims[axis] >= 1 && dims[axis] <= limit,
          "the tensor {} has an impossible shape", name);
  return static_cast<int>(dims[axis]);
}

}  // namespace vqood
