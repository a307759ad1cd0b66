#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/graph.hpp"
#include "engine/parameters.hpp"

namespace vqood {

enum class Mode : std::uint8_t {
  training,
  /// Evaluation mode, with the parameters as they are when the program is compiled.
  frozen,
};

/// A place in a network's tree of names, through which layers reach their parameters.
class Scope {
 public:
  Scope(Graph& graph, const Parameters& parameters, Mode mode);

  /// The parameters that `network` asks for when it is given an image with so many channels.
  static std::vector<Parameter> discover(int channels,
                                         const std::function<void(const Scope&, Tensor)>& network);

  Scope operator/(std::string_view name) const;
  Scope operator/(int index) const { return *this / std::to_string(index); }

  /// The parameter's name is relative to this scope.
  [[nodiscard]] Tensor get(Parameter parameter) const;
  [[nodiscard]] Mode mode() const { return mode_; }

 private:
  explicit Scope(std::function<Tensor(const Parameter&)> source) : source_(std::move(source)) {}

  std::function<Tensor(const Parameter&)> source_;
  Mode mode_ = Mode::training;
  std::string prefix_;
};

struct ConvLayer {
  int kernel = 1;
  int stride = 1;
  int pad = 0;
  bool bias = true;
};

Tensor conv(const Scope& scope, Tensor x, int channels, ConvLayer layer = {});
Tensor conv_transpose(const Scope& scope, Tensor x, int channels, ConvLayer layer);
Tensor batch_norm(const Scope& scope, Tensor x);

/// One named part of a loss, unweighted.
struct LossTerm {
  std::string_view name;
  Tensor per_slice;  ///< Or one number, for a loss that is pooled over the batch.
};

/// Whether the name of any saved tensor starts with `prefix` and has `part` in it.
bool has_saved(const StateDict& state, std::string_view prefix, std::string_view part);

/// One of the sizes of a saved tensor, which gives away a size of its network.
int saved_size(const StateDict& state, const std::string& name, std::size_t axis);

}  // namespace vqood
