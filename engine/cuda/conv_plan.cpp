#include "engine/cuda/conv_plan.hpp"

#include <algorithm>
#include <utility>

#include "engine/cuda/conv_graph.hpp"
#include "engine/device_failure.hpp"
#include "kernels/cuda/bias.hpp"

namespace vqood::gpu {
namespace {

constexpr std::size_t plans_per_form = 4;

/// The room that a copy of `view` in the type `real` takes; none if it is of that type.
std::size_t staging_bytes(const View& view, DType real) {
  constexpr std::size_t alignment = 256;
  if (view.dtype == real) return 0;
  return (view.shape.size() * size_of(real) + alignment - 1) / alignment * alignment;
}

bool is_acceptable(cudnnBackendNumericalNote_t note, DType real) {
  // In f32, tensor cores would round the operands to TF32.
  if (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE) return real == DType::bf16;
  // The other notes are of transforms, of lost precision and of sums in no fixed order.
  return note == CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP;
}

bool is_acceptable(const Descriptor& config, DType real) {
  const Descriptor engine =
      config.parts(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1).at(0);
  const auto numerics = engine.values<cudnnBackendNumericalNote_t>(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                                                                   CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
  const auto behaviour = engine.values<cudnnBackendBehaviorNote_t>(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE,
                                                                   CUDNN_BEHAVIOR_NOTE_TYPE_COUNT);
  // Compiling takes about a second a plan, and a network has dozens.
  return std::ranges::count(behaviour, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) == 0 &&
         std::ranges::all_of(numerics, [&](auto note) { return is_acceptable(note, real); });
}

std::vector<Descriptor> engine_configs(const Descriptor& graph, cudnnBackendHeurMode_t mode,
                                       const PlanTarget& target) {
  Descriptor heuristic(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristic.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph).set(CUDNN_ATTR_ENGINEHEUR_MODE, mode);
  target(heuristic);
  if (!heuristic.try_finalize()) return {};
  const std::int64_t count = heuristic.count_parts(CUDNN_ATTR_ENGINEHEUR_RESULTS);
  if (count == 0) return {};
  return heuristic.parts(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, count);
}

std::vector<ConvPlan> plans_of_form(const Convolution& conv, bool fused, const PlanTarget& target) {
  Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  graph.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, conv_operations(conv, fused));
  target(graph);
  graph.finalize();
  // Room for padded or transposed copies of the operands, but not for an unrolled input.
  const std::size_t most_bytes = (std::size_t{256} << 20U) + 3 * (conv.x.bytes() + conv.y.bytes());
  std::vector<ConvPlan> plans;
  for (const auto mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    for (const Descriptor& config : engine_configs(graph, mode, target)) {
      if (!is_acceptable(config, conv.real())) continue;
      Descriptor descriptor(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
      descriptor.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, config);
      target(descriptor);
      if (!descriptor.try_finalize()) continue;
      const ConvPlan plan(descriptor, fused);
      if (plan.workspace_bytes(conv) <= most_bytes) plans.push_back(plan);
      if (plans.size() == plans_per_form) return plans;
    }
    if (!plans.empty()) break;
  }
  return plans;
}

}  // namespace

ConvPlan::ConvPlan(Descriptor plan, bool fused)
    : plan_(std::move(plan)),
      fused_(fused),
      engine_bytes_(plan_.values<std::int64_t>(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, 1).at(0)) {
}

std::size_t ConvPlan::workspace_bytes(const Convolution& conv) const {
  return staging_bytes(conv.weight, conv.real()) +
         (fused_ ? staging_bytes(conv.bias, conv.real()) : 0) + engine_bytes_;
}

void ConvPlan::launch(Convolution conv, cudnnHandle_t handle, const kernels::cuda::Context& context,
                      std::byte* workspace) const {
  const auto cast = [&](const View& from, const View& to) {
    if (from.dtype != to.dtype) kernels::cuda::launch(kernels::Cast{from, to}, context, nullptr);
  };
  // Moves an operand to the workspace, unless it has the activations' type.
  const auto stage = [&](View& view) {
    const std::size_t bytes = staging_bytes(view, conv.real());
    if (bytes > 0) view = {std::exchange(workspace, workspace + bytes), conv.real(), view.shape};
  };
  const Convolution given = conv;
  const bool gives_weight = conv.result == Convolution::Result::weight;
  stage(conv.weight);
  if (fused_) stage(conv.bias);
  if (!gives_weight) cast(given.weight, conv.weight);
  cast(given.bias, conv.bias);

  check(cudnnBackendExecute(handle, plan_.get(), conv_addresses(conv, fused_, workspace).get()),
        "run the " + conv.text());

  if (gives_weight) cast(conv.weight, given.weight);
  if (!fused_ && (conv.bias || conv.epilogue.addend || conv.epilogue.relu)) {
    kernels::cuda::finish_in_place(conv.output(), conv.bias, conv.epilogue, context);
  }
}

PlanTarget target_of(cudnnHandle_t handle) {
  return [handle](Descriptor& descriptor) {
    if (descriptor.kind() == CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR) {
      descriptor.set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, handle);
    } else if (descriptor.kind() == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR) {
      descriptor.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, handle);
    }
  };
}

std::vector<ConvPlan> candidate_plans(const Convolution& conv, const PlanTarget& target) {
  std::vector<ConvPlan> plans = plans_of_form(conv, false, target);
  if (plans.empty()) {
    throw DeviceFailure(fmt::format(
        "cuDNN {} has no deterministic plan for the {}. Try a smaller --batch, the other "
        "--precision or a later cuDNN.",
        cudnnGetVersion(), conv.text()));
  }
  // The only fusions that cuDNN has precompiled.
  if (conv.result == Convolution::Result::y && conv.bias) {
    std::ranges::move(plans_of_form(conv, true, target), std::back_inserter(plans));
  }
  return plans;
}

}  // namespace vqood::gpu
