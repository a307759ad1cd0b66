#pragma once

#include <map>
#include <memory>
#include <string>

#include "engine/device.hpp"

namespace vqood {

/// What all runs of calls of one kind and shape came to.
struct CallProfile {
  double seconds = 0;
  double flops = 0;
  double bytes = 0;
};

/// What the machine can do at best.
struct Limits {
  double flop_per_second = 0;
  double bytes_per_second = 0;
};

/// A device that times every call that it runs.
class ProfilingDevice final : public Device {
 public:
  explicit ProfilingDevice(std::shared_ptr<Device> device) : device_(std::move(device)) {}

  [[nodiscard]] std::string description() const override { return device_->description(); }
  [[nodiscard]] bool supports_bf16() const override { return device_->supports_bf16(); }
  [[nodiscard]] std::size_t efficient_batch_pixels() const override {
    return device_->efficient_batch_pixels();
  }
  Buffer allocate(std::size_t bytes) override { return device_->allocate(bytes); }
  void copy(void* to, const void* from, std::size_t bytes) override {
    device_->copy(to, from, bytes);
  }
  std::unique_ptr<Executable> prepare(std::span<const kernels::Call> calls) override;

  void forget() { by_call_.clear(); }
  /// A table with the slowest call first, in milliseconds for each of `slices`. A call's floor
  /// is the time that its direct arithmetic or its operands' bytes would take at the limit.
  [[nodiscard]] std::string report(double slices, const Limits& limits) const;

 private:
  std::shared_ptr<Device> device_;
  std::map<std::string, CallProfile> by_call_;
};

}  // namespace vqood
