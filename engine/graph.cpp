#include "engine/graph.hpp"

#include <algorithm>

#include "kernels/operands.hpp"
#include "support/error.hpp"

namespace vqood {

Tensor Tensor::reshaped(Shape shape) const {
  require(shape.size() == shape_.size(), "A reshape changes a tensor's size.");
  Tensor result = *this;
  result.shape_ = shape;
  return result;
}

Tensors Node::reads() const {
  const std::vector<View> views = kernels::reads_of(call);
  return {views.begin(), views.end()};
}

Tensors Node::writes() const {
  const std::vector<View> views = kernels::writes_of(call);
  return {views.begin(), views.end()};
}

Tensor Graph::make(Shape shape, DType dtype, Storage storage) {
  require(std::min({shape.n, shape.h, shape.w, shape.c}) > 0, "A tensor has an empty axis.");
  const auto id = static_cast<int>(values_.size());
  return Tensor(values_.emplace_back(Value{this, id, shape, dtype, storage}));
}

Tensor Graph::temporary(Shape shape, DType dtype) {
  return make(shape, dtype, Storage::temporary);
}

Tensor Graph::input(Shape shape, DType dtype) {
  return make(shape, dtype, Storage::input);
}

Tensor Graph::constant(Shape shape, std::vector<float> content) {
  require(std::ssize(content) == shape.size(), "A constant's content does not fill its shape.");
  const Tensor tensor = make(shape, DType::f32, Storage::constant);
  tensor->content = std::move(content);
  return tensor;
}

Tensor Graph::external(const View& memory, Storage storage) {
  const auto known = std::ranges::find_if(values_, [&](const Value& value) {
    return memory && value.address == memory.data && value.shape == memory.shape;
  });
  if (known != values_.end()) return Tensor(*known);
  const Tensor tensor = make(memory.shape, memory.dtype, storage);
  tensor->address = memory.data;
  return tensor;
}

void Graph::add(Node node) {
  const bool is_constant = std::ranges::all_of(node.reads(), &Tensor::is_constant);
  for (const Tensor result : node.writes()) {
    result->producer = nodes_.size();
    if (is_constant && result->storage == Storage::temporary) result->storage = Storage::constant;
  }
  nodes_.push_back(std::move(node));
}

void Graph::rewrite(const std::function<bool(const Node&)>& replace) {
  for (Value& value : values_) value.producer.reset();
  for (Node& node : std::exchange(nodes_, {})) {
    if (!replace(node)) add(std::move(node));
  }
}

void Graph::rename(Tensor fresh, Tensor wanted) {
  require(fresh.shape() == wanted.shape() && fresh.dtype() == wanted.dtype(),
          "A rewrite changed a tensor's shape or type.");
  wanted->producer = std::exchange(fresh->producer, std::nullopt);
  for (View* result : kernels::operands_of(nodes_.at(wanted->producer.value()).call).writes) {
    if (Tensor(*result) == fresh) *result = wanted;
  }
}

}  // namespace vqood
