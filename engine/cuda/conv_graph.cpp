#include "engine/cuda/conv_graph.hpp"

#include <array>

namespace vqood::gpu {
namespace {

using Integers = std::vector<std::int64_t>;

enum Id : std::int64_t { x_id = 1, weight_id, y_id, bias_id, addend_id, first_virtual_id };

// The most that cuDNN's engines ask for.
constexpr std::int64_t alignment = 32;

Descriptor tensor(std::int64_t id, DType dtype, const Shape& s) {
  const std::int64_t row = std::int64_t{s.w} * s.c;
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, id)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE,
           dtype == DType::bf16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT)
      // cuDNN names the axes in NCHW order, whatever their order in memory.
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, Integers{s.n, s.c, s.h, s.w})
      .set(CUDNN_ATTR_TENSOR_STRIDES, Integers{s.h * row, 1, row, s.c})
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, alignment)
      .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, id >= first_virtual_id)
      .finalize();
}

Descriptor window(const kernels::ConvGeometry& geometry) {
  return Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
      .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_DATA_FLOAT)
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_CROSS_CORRELATION)
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, std::int64_t{2})
      .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, Integers(2, geometry.pad))
      .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, Integers(2, geometry.pad))
      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, Integers(2, 1))
      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, Integers(2, geometry.stride))
      .finalize();
}

struct ProductNames {
  Descriptor::Kind kind;
  Descriptor::Name x, weight, y, window, alpha, beta;
};

// By Convolution::Result.
constexpr std::array<ProductNames, 3> product_names{{
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA},
}};

Descriptor product(const Convolution& conv, const Descriptor& y) {
  const ProductNames& names = product_names[static_cast<std::size_t>(conv.result)];
  return Descriptor(names.kind)
      .set(names.x, tensor(x_id, conv.real(), conv.x.shape))
      .set(names.weight, tensor(weight_id, conv.real(), conv.weight.shape))
      .set(names.y, y)
      .set(names.window, window(conv.geometry))
      .set(names.alpha, 1.0F)
      .set(names.beta, 0.0F)
      .finalize();
}

/// output = input + addend, or without an addend relu(input).
Descriptor pointwise(const Descriptor& input, const std::optional<Descriptor>& addend,
                     const Descriptor& output) {
  Descriptor function(CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
  function.set(CUDNN_ATTR_POINTWISE_MODE, addend ? CUDNN_POINTWISE_ADD : CUDNN_POINTWISE_RELU_FWD)
      .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_DATA_FLOAT)
      .finalize();
  Descriptor operation(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
  operation.set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, function)
      .set(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, input)
      .set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, output);
  if (addend) operation.set(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, *addend);
  return operation.finalize();
}

}  // namespace

std::vector<Descriptor> conv_operations(const Convolution& conv, bool fused) {
  // The addend comes before the bias: only in that order are the engines precompiled.
  std::vector<std::optional<Descriptor>> stages;
  if (fused) {
    if (conv.epilogue.addend) stages.emplace_back(tensor(addend_id, conv.real(), conv.y.shape));
    stages.emplace_back(tensor(bias_id, conv.real(), conv.bias.shape));
    if (conv.epilogue.relu) stages.emplace_back();
  }
  std::vector<Descriptor> values;
  values.reserve(stages.size() + 1);
  for (std::int64_t i = 0; i < std::ssize(stages); ++i) {
    values.push_back(tensor(first_virtual_id + i, DType::f32, conv.y.shape));
  }
  values.push_back(tensor(y_id, conv.real(), conv.y.shape));

  std::vector<Descriptor> operations{product(conv, values.front())};
  for (std::size_t i = 0; i < stages.size(); ++i) {
    operations.push_back(pointwise(values[i], stages[i], values[i + 1]));
  }
  return operations;
}

Descriptor conv_addresses(const Convolution& conv, bool fused, void* workspace) {
  Integers ids{x_id, weight_id, y_id, bias_id, addend_id};
  std::vector<void*> addresses{conv.x.data, conv.weight.data, conv.y.data};
  if (fused) addresses.push_back(conv.bias.data);
  if (fused && conv.epilogue.addend) addresses.push_back(conv.epilogue.addend.data);
  ids.resize(addresses.size());
  return Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
      .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, ids)
      .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, addresses)
      .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, workspace)
      .finalize();
}

}  // namespace vqood::gpu
