#include "kernels/cpu/onednn.hpp"

#include <algorithm>
#include <oneapi/dnnl/dnnl.hpp>
#include <unordered_map>

namespace vqood::kernels::cpu {

namespace {

using Descriptor = dnnl::memory::desc;
using Layout = dnnl::memory::format_tag;
using Type = dnnl::memory::data_type;
using Arguments = std::unordered_map<int, dnnl::memory>;

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

Type type_of(const View& view) {
  return view.dtype == DType::bf16 ? Type::bf16 : Type::f32;
}

/// Activations and weights alike keep their second axis last.
Descriptor describe(const View& view) {
  return {{view.shape.n, view.shape.c, view.shape.h, view.shape.w}, type_of(view), Layout::nhwc};
}

Descriptor in_any_layout(const Descriptor& descriptor, Type type) {
  return {descriptor.get_dims(), type, Layout::any};
}

dnnl::memory wrap(const Descriptor& descriptor, void* data) {
  return {descriptor, engine(), data};
}

dnnl::memory wrap(const View& view) {
  return wrap(describe(view), view.data);
}

dnnl::primitive_attr with_own_scratchpad() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

/// Primitives that run in turn. They share the workspace: first the weight in the layout that
/// oneDNN prefers, then each one's scratchpad.
class Sequence {
 public:
  dnnl::memory reserve_weight(const Descriptor& descriptor) {
    constexpr std::size_t page = 4096;
    weight_bytes_ = (descriptor.get_size() + page - 1) / page * page;
    return weight_ = wrap(descriptor, nullptr);
  }

  void add(const dnnl::primitive_desc_base& plan, Arguments arguments) {
    const Descriptor scratchpad = plan.scratchpad_desc();
    scratchpad_bytes_ = std::max(scratchpad_bytes_, scratchpad.get_size());
    arguments[DNNL_ARG_SCRATCHPAD] = wrap(scratchpad, nullptr);
    steps_.emplace_back(dnnl::primitive(plan.get()), std::move(arguments));
  }

  void add_reorder(const dnnl::memory& from, const dnnl::memory& to) {
    add(dnnl::reorder::primitive_desc(from, to, with_own_scratchpad()),
        {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
  }

  [[nodiscard]] PreparedCall finish() const { return {weight_bytes_ + scratchpad_bytes_, *this}; }

  void operator()(std::byte* workspace) {
    if (weight_) weight_.set_data_handle(workspace);
    for (const auto& [primitive, arguments] : steps_) {
      arguments.at(DNNL_ARG_SCRATCHPAD).set_data_handle(workspace + weight_bytes_);
      primitive.execute(stream_, arguments);
    }
    stream_.wait();
  }

 private:
  dnnl::stream stream_{engine()};
  std::vector<std::pair<dnnl::primitive, Arguments>> steps_;
  dnnl::memory weight_;
  std::size_t weight_bytes_ = 0;
  std::size_t scratchpad_bytes_ = 0;
};

template <class Primitive>
PreparedCall prepare_product(const ConvOperands& call, const Descriptor& weight_descriptor,
                             dnnl::algorithm algorithm) {
  Arguments arguments{{DNNL_ARG_SRC, wrap(call.source)}, {DNNL_ARG_DST, wrap(call.result)}};
  Descriptor bias;
  if (call.bias) {
    bias = Descriptor({call.bias.shape.c}, Type::f32, Layout::a);
    arguments[DNNL_ARG_BIAS] = wrap(bias, call.bias.data);
  }
  dnnl::post_ops epilogue;
  if (call.epilogue.addend) {
    epilogue.append_binary(dnnl::algorithm::binary_add, describe(call.epilogue.addend));
    arguments[DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1] = wrap(call.epilogue.addend);
  }
  if (call.epilogue.relu) epilogue.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
  dnnl::primitive_attr attributes = with_own_scratchpad();
  attributes.set_post_ops(epilogue);

  const dnnl::memory::dims strides(2, call.geometry.stride);
  const dnnl::memory::dims pads(2, call.geometry.pad);
  const typename Primitive::primitive_desc plan(
      engine(), dnnl::prop_kind::forward_inference, algorithm, describe(call.source),
      in_any_layout(weight_descriptor, type_of(call.source)), bias, describe(call.result), strides,
      pads, pads, attributes);

  Sequence sequence;
  dnnl::memory weight = wrap(weight_descriptor, call.weight.data);
  dnnl::memory& packed = arguments[DNNL_ARG_WEIGHTS];
  if (call.constant_weight) {
    packed = dnnl::memory(plan.weights_desc(), engine());
    dnnl::stream stream(engine());
    dnnl::reorder(weight, packed).execute(stream, weight, packed);
    stream.wait();
  } else {
    packed = sequence.reserve_weight(plan.weights_desc());
    sequence.add_reorder(weight, packed);
  }
  sequence.add(plan, arguments);
  return sequence.finish();
}

bool has(dnnl::cpu_isa isa) {
  const auto wanted = static_cast<unsigned>(isa);
  return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & wanted) == wanted;
}

}  // namespace

bool has_bf16_instructions() {
  return has(dnnl::cpu_isa::avx512_core_bf16);
}

bool has_amx() {
  return has(dnnl::cpu_isa::avx512_core_amx);
}

PreparedCall prepare_direct(const ConvOperands& call, bool transposed) {
  const Descriptor weight = describe(call.weight);
  // As a deconvolution, because oneDNN's backward pass takes no bias and no epilogue.
  return transposed
             ? prepare_product<dnnl::deconvolution_forward>(call, weight.permute_axes({1, 0, 2, 3}),
                                                            dnnl::algorithm::deconvolution_direct)
             : prepare_product<dnnl::convolution_forward>(call, weight,
                                                          dnnl::algorithm::convolution_direct);
}

PreparedCall prepare_direct(const ConvWeightGrad& call) {
  const dnnl::memory::dims strides(2, call.geometry.stride);
  const dnnl::memory::dims pads(2, call.geometry.pad);
  const auto direct = dnnl::algorithm::convolution_direct;
  const Descriptor weight = describe(call.dweight);
  const dnnl::convolution_forward::primitive_desc forward(
      engine(), dnnl::prop_kind::forward_training, direct, describe(call.x),
      in_any_layout(weight, type_of(call.x)), describe(call.dy), strides, pads, pads);
  const dnnl::convolution_backward_weights::primitive_desc plan(
      engine(), direct, describe(call.x), in_any_layout(weight, Type::f32), describe(call.dy),
      strides, pads, pads, forward, with_own_scratchpad());

  Sequence sequence;
  const dnnl::memory packed = sequence.reserve_weight(plan.diff_weights_desc());
  sequence.add(plan, {{DNNL_ARG_SRC, wrap(call.x)},
                      {DNNL_ARG_DIFF_DST, wrap(call.dy)},
                      {DNNL_ARG_DIFF_WEIGHTS, packed}});
  sequence.add_reorder(packed, wrap(call.dweight));
  return sequence.finish();
}

}  // namespace vqood::kernels::cpu
