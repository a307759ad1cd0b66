#pragma once

#include <map>
#include <string>

#include "engine/cuda/conv_plan.hpp"
#include "engine/cuda/memo.hpp"
#include "engine/cuda/stream.hpp"

namespace vqood::gpu {

/// Chooses each convolution's plan once: the fastest that agrees with the CPU.
class ConvTuner {
 public:
  ConvTuner(Stream& stream, cudnnHandle_t handle, const kernels::cuda::Context& context, Memo& memo)
      : stream_(stream), handle_(handle), context_(context), memo_(memo) {}

  /// The plan has run once, as it must before it is captured, but never on these operands.
  ConvPlan plan_for(const Convolution& conv);
  /// From now on, takes cuDNN's first plan that agrees, untimed. False if it did so already.
  bool stop_tuning();

  /// Each convolution's plan, by its place among the candidates.
  using Choices = std::map<std::string, std::size_t>;
  [[nodiscard]] const Choices& choices() const { return choices_; }
  /// Prefers these to the memo's and to the fastest, as far as they agree with the CPU.
  void adopt(Choices choices);

 private:
  ConvPlan choose(const Convolution& conv);

  Stream& stream_;
  cudnnHandle_t handle_;
  const kernels::cuda::Context& context_;
  Memo& memo_;
  bool tuning_ = true;
  std::map<std::string, ConvPlan> chosen_;
  Choices choices_;
};

}  // namespace vqood::gpu
