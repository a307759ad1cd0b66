#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "engine/device.hpp"
#include "kernels/cuda/hardware.cuh"
#include "kernels/cuda/kernels.hpp"

namespace vqood::emulator {

/// Runs the CUDA kernels on the emulator. It has no convolutions.
class EmulatedDevice final : public Device {
 public:
  /// It has as much shared memory as the smallest GPU that `search` is meant for.
  EmulatedDevice(Order order, kernels::cuda::SearchKernel search, int multiprocessors);

  [[nodiscard]] std::string description() const override { return description_; }
  [[nodiscard]] bool supports_bf16() const override { return true; }
  [[nodiscard]] std::size_t efficient_batch_pixels() const override { return 1; }

  Buffer allocate(std::size_t bytes) override;
  void copy(void* to, const void* from, std::size_t bytes) override;
  std::unique_ptr<Executable> prepare(std::span<const kernels::Call> calls) override;

  Gpu& gpu() { return stream_; }
  [[nodiscard]] const kernels::cuda::Context& context() const { return context_; }

 private:
  CUstream_st stream_;
  kernels::cuda::Context context_;
  std::string description_;
};

}  // namespace vqood::emulator
