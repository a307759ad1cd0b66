#include "engine/cuda/executable.hpp"

#include <nvtx3/nvToolsExt.h>

#include <algorithm>

#include "kernels/operands.hpp"

namespace vqood::gpu {
namespace {

/// Names, for Nsight, what is launched while it lives.
class Range {
 public:
  explicit Range(const std::string& name) { nvtxRangePushA(name.c_str()); }
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;
  ~Range() { nvtxRangePop(); }
};

class GraphExecutable final : public Executable {
 public:
  GraphExecutable(std::span<const kernels::Call> calls, Stream& stream, cudnnHandle_t handle,
                  const kernels::cuda::Context& context, ConvTuner& tuner)
      : stream_(stream), handle_(handle), context_(context) {
    std::size_t workspace_bytes = 0;
    for (const kernels::Call& call : calls) {
      const std::optional<Convolution> conv = Convolution::of(call);
      Step step = conv ? convolution_step(*conv, tuner.plan_for(*conv)) : kernel_step(call);
      workspace_bytes = std::max(workspace_bytes, step.workspace_bytes);
      steps_.emplace_back(
          [name = std::string(kernels::name_of(call)), work = std::move(step.work)] {
            const Range range(name);
            check_launches(work);
          });
    }
    workspace_ = stream.allocate(workspace_bytes);
    // The tuner has warmed cuDNN up, and our own kernels need no run before they are captured.
    graph_ = stream.capture([&] {
      for (const Work& step : steps_) step();
    });
  }

  void run() override {
    const Range range("graph");
    stream_.launch(graph_);
  }

  std::vector<double> profile() override { return stream_.time(steps_); }

 private:
  struct Step {
    std::size_t workspace_bytes;
    Work work;
  };

  Step kernel_step(const kernels::Call& call) {
    return {kernels::cuda::workspace_bytes(call, context_),
            [this, call] { kernels::cuda::launch(call, context_, workspace_.get()); }};
  }

  Step convolution_step(Convolution conv, const ConvPlan& plan) {
    if (conv.constant_weight && conv.weight.dtype != conv.real()) {
      View rounded{nullptr, conv.real(), conv.weight.shape};
      rounded.data = constants_.emplace_back(stream_.allocate(rounded.bytes())).get();
      check_launches(
          [&] { kernels::cuda::launch(kernels::Cast{conv.weight, rounded}, context_, nullptr); });
      conv.weight = rounded;
    }
    return {plan.workspace_bytes(conv),
            [this, conv, plan] { plan.launch(conv, handle_, context_, workspace_.get()); }};
  }

  Stream& stream_;
  cudnnHandle_t handle_;
  kernels::cuda::Context context_;
  std::vector<Work> steps_;
  Graph graph_;
  // Last, so that they go first: freeing them waits for a run that still needs the above.
  std::vector<Buffer> constants_;
  Buffer workspace_;
};

}  // namespace

std::unique_ptr<Executable> capture_calls(std::span<const kernels::Call> calls, Stream& stream,
                                          cudnnHandle_t handle,
                                          const kernels::cuda::Context& context, ConvTuner& tuner) {
  stream.activate();
  return std::make_unique<GraphExecutable>(calls, stream, handle, context, tuner);
}

}  // namespace vqood::gpu
