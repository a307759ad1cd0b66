#pragma once

#include <cstddef>

#include "support/error.hpp"

namespace vqood {

/// A failure of the device, for which no input is to blame.
class DeviceFailure : public Error {
 public:
  using Error::Error;
};

/// Both figures count what the process holds on the device already, so their ratio says by how much
/// the work must at least shrink.
class OutOfDeviceMemory : public DeviceFailure {
 public:
  OutOfDeviceMemory(std::size_t needed, std::size_t available)
      : DeviceFailure(
            fmt::format("Out of GPU memory: at least {} MiB are needed, and {} MiB can be had.",
                        needed >> 20U, available >> 20U)),
        needed_(needed),
        available_(available) {}

  [[nodiscard]] std::size_t needed_bytes() const { return needed_; }
  [[nodiscard]] std::size_t available_bytes() const { return available_; }

  /// A training batch that should fit where this one did not; 0 if none is likely to.
  [[nodiscard]] int fitting_batch(int batch) const {
    // Parameters, their moments and validation do not shrink with the batch.
    constexpr std::size_t fixed_bytes = std::size_t{1} << 30U;
    // The run had yet to ask for some of its workspace, its tuning and its later stage.
    constexpr double eventual_growth = 2.5;
    if (available_ <= fixed_bytes) return 0;
    const double slice_bytes = eventual_growth * static_cast<double>(needed_) / batch;
    return static_cast<int>(static_cast<double>(available_ - fixed_bytes) / slice_bytes);
  }

 private:
  std::size_t needed_;
  std::size_t available_;
};

}  // namespace vqood
