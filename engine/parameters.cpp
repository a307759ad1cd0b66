#include "engine/parameters.hpp"

#include <fmt/ranges.h>

#include <Eigen/Core>
#include <algorithm>

#include "engine/memory_plan.hpp"
#include "support/error.hpp"
#include "support/random.hpp"

namespace vqood {

namespace {

/// Transposes each of the rows x columns matrices that `values` holds.
std::vector<float> transposed(const std::vector<float>& values, std::int64_t rows,
                              std::int64_t columns) {
  std::vector<float> result(values.size());
  for (std::size_t first = 0; first < values.size(); first += rows * columns) {
    Eigen::MatrixXf::Map(&result[first], rows, columns) =
        Eigen::MatrixXf::Map(&values[first], columns, rows).transpose();
  }
  return result;
}

std::vector<Parameter> checked(const std::vector<Parameter>& list, const StateDict& state) {
  for (const Parameter& parameter : list) checked_tensor(state, parameter.name, parameter.dims);
  return list;
}

}  // namespace

bool HostTensor::is_finite() const {
  // A sum is vectorised where a search is not. Only a finite number times 0 is 0.
  return (Eigen::ArrayXf::Map(values.data(), std::ssize(values)) * 0).sum() == 0;
}

const HostTensor& checked_tensor(const StateDict& state, const std::string& name,
                                 const std::vector<std::int64_t>& dims) {
  const auto found = state.find(name);
  require(found != state.end(), "the tensor {} is missing", name);
  const HostTensor& tensor = found->second;
  require(tensor.dims == dims, "the tensor {} has the shape {}, where {} is needed", name,
          tensor.dims, dims);
  require(tensor.is_finite(), "the tensor {} holds a number that is not finite", name);
  return tensor;
}

Shape Parameter::shape() const {
  const std::vector<int> sizes(dims.begin(), dims.end());
  if (sizes.size() == 1) return {1, 1, 1, sizes[0]};
  if (sizes.size() == 2) return {sizes[0], 1, 1, sizes[1]};
  return {sizes.at(0), sizes.at(2), sizes.at(3), sizes.at(1)};
}

Parameters::Parameters(Device& device, std::vector<Parameter> list)
    : device_(&device), list_(std::move(list)) {
  std::ranges::stable_partition(list_, &Parameter::trainable);
  std::size_t bytes = 0;
  for (const Parameter& parameter : list_) {
    places_[parameter.name] = {parameter.shape(), bytes};
    bytes += aligned_size(parameter.shape().size() * sizeof(float));
    if (parameter.trainable) trainable_bytes_ = bytes;
  }
  buffer_ = device.allocate(bytes);
}

Parameters::Parameters(Device& device, const std::vector<Parameter>& list, const StateDict& state)
    : Parameters(device, checked(list, state)) {
  load(state);
}

void Parameters::initialize(std::uint64_t seed) {
  Random random{seed};
  for (const Parameter& parameter : list_) {
    const View memory = view(parameter.name);
    std::vector<float> values(memory.shape.size());
    for (float& value : values) value = parameter.centre + parameter.spread * random.uniform(-1, 1);
    device_->copy(memory.data, values.data(), memory.bytes());
  }
}

void Parameters::load(const StateDict& state) {
  for (const Parameter& parameter : list_) {
    write_to(buffer_, parameter.name, state.at(parameter.name));
  }
}

StateDict Parameters::save() const {
  StateDict state;
  for (const Parameter& parameter : list_) state[parameter.name] = read_from(buffer_, parameter);
  return state;
}

View Parameters::view_in(const Buffer& buffer, const std::string& name) const {
  const Place& place = places_.at(name);
  return {buffer.get() + place.offset, DType::f32, place.shape};
}

View Parameters::trainable_in(const Buffer& buffer) const {
  return {buffer.get(), DType::f32, {1, 1, 1, static_cast<int>(trainable_bytes_ / sizeof(float))}};
}

HostTensor Parameters::read_from(const Buffer& buffer, const Parameter& parameter) const {
  const View memory = view_in(buffer, parameter.name);
  std::vector<float> values(memory.shape.size());
  device_->copy(values.data(), memory.data, memory.bytes());
  return {parameter.dims, transposed(values, memory.shape.slice_pixels(), memory.shape.c)};
}

void Parameters::write_to(const Buffer& buffer, const std::string& name,
                          const HostTensor& tensor) const {
  const View memory = view_in(buffer, name);
  device_->copy(memory.data,
                transposed(tensor.values, memory.shape.c, memory.shape.slice_pixels()).data(),
                memory.bytes());
}

}  // namespace vqood
