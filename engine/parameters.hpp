#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "engine/device.hpp"

namespace vqood {

/// A tensor on the host, in PyTorch's layout.
struct HostTensor {
  std::vector<std::int64_t> dims;
  std::vector<float> values;

  [[nodiscard]] bool is_finite() const;
};

/// Tensors by name, as in PyTorch's state_dict.
using StateDict = std::map<std::string, HostTensor>;

/// Fails with a clause that names the tensor, if it is missing, misshapen or not finite.
const HostTensor& checked_tensor(const StateDict& state, const std::string& name,
                                 const std::vector<std::int64_t>& dims);

struct Parameter {
  std::string name;
  /// As PyTorch has them: [c], [n,c] or [n,c,h,w].
  std::vector<std::int64_t> dims;
  /// The first values are uniform within `spread` of `centre`.
  float centre = 0;
  float spread = 0;
  /// Running statistics are not.
  bool trainable = true;

  [[nodiscard]] Shape shape() const;
};

/// A network's parameters, in one flat f32 buffer with the trainable ones first, so that an
/// optimiser can treat them as a single tensor.
class Parameters {
 public:
  Parameters(Device& device, std::vector<Parameter> list);
  /// Fails with a clause that names the tensor, if one is missing, misshapen or not finite. That
  /// comes first, so that a file cannot ask for more memory than it fills.
  Parameters(Device& device, const std::vector<Parameter>& list, const StateDict& state);

  void initialize(std::uint64_t seed);
  /// Takes what save() gave.
  void load(const StateDict& state);
  [[nodiscard]] StateDict save() const;

  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] const std::vector<Parameter>& list() const { return list_; }
  [[nodiscard]] View view(const std::string& name) const { return view_in(buffer_, name); }
  [[nodiscard]] View trainable() const { return trainable_in(buffer_); }

  // The same for another buffer that is laid out like trainable(): the gradients, say.
  [[nodiscard]] View view_in(const Buffer& buffer, const std::string& name) const;
  [[nodiscard]] View trainable_in(const Buffer& buffer) const;
  [[nodiscard]] HostTensor read_from(const Buffer& buffer, const Parameter& parameter) const;
  void write_to(const Buffer& buffer, const std::string& name, const HostTensor& tensor) const;

 private:
  struct Place {
    Shape shape;
    std::size_t offset = 0;
  };

  Device* device_;
  std::vector<Parameter> list_;
  std::map<std::string, Place> places_;
  std::size_t trainable_bytes_ = 0;
  Buffer buffer_;
};

}  // namespace vqood
