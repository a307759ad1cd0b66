#pragma once

// cuDNN's graph API, with every status checked and everything owned.

#include <cudnn.h>

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

namespace vqood::gpu {

/// `action` completes "cuDNN could not".
void check(cudnnStatus_t status, std::string_view action);

// What cuDNN calls each type of attribute.
template <class T>
inline constexpr auto attribute_type = nullptr;
// clang-format off
template <> inline constexpr auto attribute_type<bool> = CUDNN_TYPE_BOOLEAN;
template <> inline constexpr auto attribute_type<char> = CUDNN_TYPE_CHAR;
template <> inline constexpr auto attribute_type<float> = CUDNN_TYPE_FLOAT;
template <> inline constexpr auto attribute_type<std::int64_t> = CUDNN_TYPE_INT64;
template <> inline constexpr auto attribute_type<void*> = CUDNN_TYPE_VOID_PTR;
template <> inline constexpr auto attribute_type<cudnnHandle_t> = CUDNN_TYPE_HANDLE;
template <> inline constexpr auto attribute_type<cudnnDataType_t> = CUDNN_TYPE_DATA_TYPE;
template <> inline constexpr auto attribute_type<cudnnConvolutionMode_t> = CUDNN_TYPE_CONVOLUTION_MODE;
template <> inline constexpr auto attribute_type<cudnnPointwiseMode_t> = CUDNN_TYPE_POINTWISE_MODE;
template <> inline constexpr auto attribute_type<cudnnBackendHeurMode_t> = CUDNN_TYPE_HEUR_MODE;
template <> inline constexpr auto attribute_type<cudnnBackendNumericalNote_t> = CUDNN_TYPE_NUMERICAL_NOTE;
template <> inline constexpr auto attribute_type<cudnnBackendBehaviorNote_t> = CUDNN_TYPE_BEHAVIOR_NOTE;
// clang-format on

/// Copies share one descriptor, which keeps alive those that it was given or came from.
class Descriptor {
 public:
  using Name = cudnnBackendAttributeName_t;
  using Kind = cudnnBackendDescriptorType_t;

  explicit Descriptor(Kind kind);

  [[nodiscard]] Kind kind() const;
  [[nodiscard]] cudnnBackendDescriptor_t get() const;

  template <class T>
  Descriptor& set(Name name, const T& value) {
    return write(name, attribute_type<T>, 1, static_cast<const void*>(&value));
  }
  template <class T>
  Descriptor& set(Name name, const std::vector<T>& values) {
    return write(name, attribute_type<T>, std::ssize(values),
                 static_cast<const void*>(values.data()));
  }
  Descriptor& set(Name name, const Descriptor& part);
  Descriptor& set(Name name, const std::vector<Descriptor>& parts);

  Descriptor& finalize();
  /// For where a refusal only means that something else must be tried.
  [[nodiscard]] bool try_finalize() const;

  /// The first values of an attribute, `most` at most.
  template <class T>
  [[nodiscard]] std::vector<T> values(Name name, std::int64_t most) const {
    std::vector<T> found(most);
    found.resize(read(name, attribute_type<T>, most, found.data()));
    return found;
  }
  [[nodiscard]] std::vector<Descriptor> parts(Name name, Kind kind, std::int64_t most) const;
  [[nodiscard]] std::int64_t count_parts(Name name) const;

 private:
  struct State;

  Descriptor& write(Name name, cudnnBackendAttributeType_t type, std::int64_t count,
                    const void* values);
  std::int64_t read(Name name, cudnnBackendAttributeType_t type, std::int64_t most,
                    void* values) const;

  std::shared_ptr<State> state_;
};

}  // namespace vqood::gpu
