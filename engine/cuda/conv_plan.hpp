#pragma once

#include <functional>
#include <vector>

#include "engine/cuda/convolution.hpp"
#include "engine/cuda/descriptor.hpp"
#include "kernels/cuda/kernels.hpp"

namespace vqood::gpu {

/// One way to run a convolution: an engine of cuDNN's, with our casts and epilogue around it.
class ConvPlan {
 public:
  ConvPlan(Descriptor plan, bool fused);

  /// Whether cuDNN applies the bias and the epilogue.
  [[nodiscard]] bool fused() const { return fused_; }
  [[nodiscard]] std::size_t workspace_bytes(const Convolution& conv) const;
  /// Only queues work. A weight that has the activations' type already is used as it is.
  void launch(Convolution conv, cudnnHandle_t handle, const kernels::cuda::Context& context,
              std::byte* workspace) const;

 private:
  Descriptor plan_;
  bool fused_;
  std::size_t engine_bytes_;
};

/// Tells an operation graph, a heuristic or a plan which GPU it is for, where it needs to know.
using PlanTarget = std::function<void(Descriptor&)>;
PlanTarget target_of(cudnnHandle_t handle);

/// The few plans that cuDNN expects most of, all deterministic and none less precise than the
/// operands. The first is the plain one: its favourite without fusion. Fails if there is none.
std::vector<ConvPlan> candidate_plans(const Convolution& conv, const PlanTarget& target);

}  // namespace vqood::gpu
