// The real cuDNN still validates every descriptor and makes the plans, for a described H100. This
// notes what it is told, and runs a plan by working out what those descriptors mean.

#include <dlfcn.h>

#include <bit>
#include <cstring>
#include <map>
#include <vector>

#include "engine/cpu/cpu_device.hpp"
#include "kernels/scalar_math.hpp"
#include "tests/cudnn/fake_gpu.hpp"
#include "tests/cudnn/h100_target.hpp"

namespace vqood::testing {
namespace {

using Handle = cudnnBackendDescriptor_t;
using Name = cudnnBackendAttributeName_t;
using Integers = std::vector<std::int64_t>;

struct Notes {
  cudnnBackendDescriptorType_t kind;
  std::map<Name, Integers> attributes;
};

std::map<Handle, Notes> notes;
Integers latest_operations;

Handle as_handle(std::int64_t value) {
  return std::bit_cast<Handle>(value);
}
const Integers& list(Handle descriptor, Name name) {
  return notes.at(descriptor).attributes.at(name);
}
std::int64_t value(Handle descriptor, Name name) {
  return list(descriptor, name).at(0);
}
Handle part(Handle descriptor, Name name) {
  return as_handle(value(descriptor, name));
}

/// Numbers, enumerators and pointers alike.
Integers widened(cudnnBackendAttributeType_t type, std::int64_t count, const void* elements) {
  const bool wide = type == CUDNN_TYPE_INT64 || type == CUDNN_TYPE_VOID_PTR ||
                    type == CUDNN_TYPE_BACKEND_DESCRIPTOR;
  const int narrow_bytes = type == CUDNN_TYPE_BOOLEAN || type == CUDNN_TYPE_CHAR ? 1 : 4;
  const int bytes = wide ? 8 : narrow_bytes;
  Integers values(count);
  for (std::int64_t i = 0; i < count; ++i) {
    std::memcpy(&values[i], static_cast<const std::byte*>(elements) + i * bytes, bytes);
  }
  return values;
}

struct Tensor {
  explicit Tensor(Handle descriptor)
      : id(value(descriptor, CUDNN_ATTR_TENSOR_UNIQUE_ID)),
        is_virtual(value(descriptor, CUDNN_ATTR_TENSOR_IS_VIRTUAL) != 0),
        dtype(value(descriptor, CUDNN_ATTR_TENSOR_DATA_TYPE) == CUDNN_DATA_FLOAT ? DType::f32
                                                                                 : DType::bf16),
        strides(list(descriptor, CUDNN_ATTR_TENSOR_STRIDES)) {
    const Integers& nchw = list(descriptor, CUDNN_ATTR_TENSOR_DIMENSIONS);
    shape = {static_cast<int>(nchw[0]), static_cast<int>(nchw[2]), static_cast<int>(nchw[3]),
             static_cast<int>(nchw[1])};
  }

  /// Of the `i`th element in NHWC order.
  [[nodiscard]] std::int64_t offset(std::int64_t i) const {
    const std::int64_t pixel = i / shape.c;
    return pixel / shape.slice_pixels() * strides[0] + i % shape.c * strides[1] +
           pixel / shape.w % shape.h * strides[2] + pixel % shape.w * strides[3];
  }

  std::int64_t id;
  bool is_virtual;
  DType dtype;
  Integers strides;
  Shape shape;
};

/// One execution, which holds each tensor as dense f32.
class Run {
 public:
  explicit Run(std::map<std::int64_t, void*> addresses) : addresses_(std::move(addresses)) {}

  void perform(Handle operation) {
    switch (notes.at(operation).kind) {
      case CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR:
        run_on_cpu(kernels::Conv{
            {.geometry = geometry(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC),
             .source = input(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X),
             .weight = input(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W),
             .result = output(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y)}});
        break;
      case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR:
        run_on_cpu(kernels::ConvTranspose{
            {.geometry = geometry(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC),
             .source = input(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY),
             .weight = input(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W),
             .result = output(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX)}});
        break;
      case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR:
        run_on_cpu(kernels::ConvWeightGrad{
            geometry(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC),
            input(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X),
            input(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY),
            output(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW)});
        break;
      default:
        pointwise(operation);
    }
  }

  /// Stores the last operation's result, times `factor`.
  void finish(float factor) const {
    const auto* values = reinterpret_cast<const float*>(dense_.at(result_->id).get());
    with_real_type(result_->dtype, [&]<class T>(T) {
      T* to = static_cast<T*>(addresses_.at(result_->id));
      for (std::int64_t i = 0; i < result_->shape.size(); ++i)
        to[result_->offset(i)] = T(factor * values[i]);
    });
  }

 private:
  static kernels::ConvGeometry geometry(Handle operation, Name name) {
    Handle window = part(operation, name);
    vqood::testing::insist(
        value(window, CUDNN_ATTR_CONVOLUTION_CONV_MODE) == CUDNN_CROSS_CORRELATION,
        "The weight would be flipped.");
    return {static_cast<int>(value(window, CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES)),
            static_cast<int>(value(window, CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS))};
  }

  View dense(const Tensor& tensor) {
    Buffer& buffer = dense_[tensor.id];
    if (!buffer) buffer = open_cpu_device()->allocate(tensor.shape.size() * sizeof(float));
    return {buffer.get(), DType::f32, tensor.shape};
  }

  View input(Handle operation, Name name) {
    const Tensor tensor(part(operation, name));
    const View view = dense(tensor);
    if (tensor.is_virtual) return view;
    with_real_type(tensor.dtype, [&]<class T>(T) {
      const T* from = static_cast<const T*>(addresses_.at(tensor.id));
      for (std::int64_t i = 0; i < view.shape.size(); ++i) {
        view.as<float>()[i] = static_cast<float>(from[tensor.offset(i)]);
      }
    });
    return view;
  }

  View output(Handle operation, Name name) { return dense(result_.emplace(part(operation, name))); }

  void pointwise(Handle operation) {
    const bool adds = value(part(operation, CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR),
                            CUDNN_ATTR_POINTWISE_MODE) == CUDNN_POINTWISE_ADD;
    const View x = input(operation, CUDNN_ATTR_OPERATION_POINTWISE_XDESC);
    const View b = adds ? input(operation, CUDNN_ATTR_OPERATION_POINTWISE_BDESC) : View{};
    const View y = output(operation, CUDNN_ATTR_OPERATION_POINTWISE_YDESC);
    const bool lost = fake_gpu().fused_plans_lose_bias && b.shape.pixels() == 1;
    for (std::int64_t i = 0; i < y.shape.size(); ++i) {
      const float term = adds && !lost ? b.as<float>()[i % b.shape.size()] : 0;
      y.as<float>()[i] = adds ? x.as<float>()[i] + term : kernels::relu(x.as<float>()[i]);
    }
  }

  std::map<std::int64_t, void*> addresses_;
  std::map<std::int64_t, Buffer> dense_;
  std::optional<Tensor> result_;
};

/// The library's own function, which one of those below hides.
template <class Function>
Function* real(Function* /*ours*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

cudnnStatus_t describe_h100(Handle descriptor, Name name) {
  Handle properties = h100_properties().get();
  return cudnnBackendSetAttribute(descriptor, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1,
                                  static_cast<void*>(&properties));
}

}  // namespace
}  // namespace vqood::testing

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

using namespace vqood::testing;

struct cudnnContext {
  cudaStream_t stream = nullptr;
};

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  *handle = new cudnnContext;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  delete handle;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t kind, Handle* descriptor) {
  static auto* const create = real(cudnnBackendCreateDescriptor, __func__);
  const cudnnStatus_t status = create(kind, descriptor);
  notes[*descriptor] = {kind};
  return status;
}

cudnnStatus_t cudnnBackendSetAttribute(Handle descriptor, Name name,
                                       cudnnBackendAttributeType_t type, std::int64_t count,
                                       const void* elements) {
  static auto* const set = real(cudnnBackendSetAttribute, __func__);
  auto& attributes = notes[descriptor].attributes;
  if (name == CUDNN_ATTR_OPERATIONGRAPH_HANDLE) return CUDNN_STATUS_SUCCESS;
  if (name == CUDNN_ATTR_EXECUTION_PLAN_HANDLE) {
    attributes[CUDNN_ATTR_OPERATIONGRAPH_OPS] = latest_operations;
    return describe_h100(descriptor, CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP);
  }
  if (name == CUDNN_ATTR_ENGINEHEUR_MODE)
    describe_h100(descriptor, CUDNN_ATTR_ENGINEHEUR_DEVICEPROP);
  attributes[name] = widened(type, count, elements);
  if (name == CUDNN_ATTR_OPERATIONGRAPH_OPS) latest_operations = attributes[name];
  return set(descriptor, name, type, count, elements);
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, Handle plan, Handle pack) {
  const Integers operations = list(plan, CUDNN_ATTR_OPERATIONGRAPH_OPS);
  const bool fused = operations.size() > 1;
  const cudnnStatus_t status = fused ? fake_gpu().fused_status : fake_gpu().unfused_status;
  if (status != CUDNN_STATUS_SUCCESS) return status;
  std::int64_t bytes = 0;
  cudnnBackendGetAttribute(plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1,
                           nullptr, &bytes);
  void* workspace = part(pack, CUDNN_ATTR_VARIANT_PACK_WORKSPACE);
  std::map<std::int64_t, void*> addresses;
  for (const std::int64_t id : list(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS)) {
    const std::size_t index = addresses.size();
    addresses[id] = as_handle(list(pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS).at(index));
  }
  enqueue(handle->stream, fused ? fake_gpu().fused_milliseconds : 1, [=] {
    ++(fused ? fake_gpu().fused_runs : fake_gpu().unfused_runs);
    // Before and after, to spoil any operand that overlaps it.
    use_workspace(workspace, bytes);
    Run run(addresses);
    for (const std::int64_t operation : operations) run.perform(as_handle(operation));
    run.finish(!fused && fake_gpu().unfused_plans_are_wrong ? 1.1F : 1);
    use_workspace(workspace, bytes);
  });
  return CUDNN_STATUS_SUCCESS;
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
