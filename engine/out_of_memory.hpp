#pragma once

#include <cstddef>

#include "support/error.hpp"

namespace vqood {

/// Both figures count what the process holds on the device already, so their ratio says by how much
/// the work must at least shrink.
class OutOfDeviceMemory : public Error {
 public:
  OutOfDeviceMemory(std::size_t needed, std::size_t available)
      : Error(fmt::format("Out of GPU memory: at least {} MiB are needed, and {} MiB can be had.",
                          needed >> 20U, available >> 20U)),
        needed_(needed),
        available_(available) {}

  [[nodiscard]] std::size_t needed_bytes() const { return needed_; }
  [[nodiscard]] std::size_t available_bytes() const { return available_; }

 private:
  std::size_t needed_;
  std::size_t available_;
};

}  // namespace vqood
