#include "tests/kernels/devices.hpp"

#include "engine/cpu/cpu_device.hpp"
#ifdef VQOOD_HAS_CUDA
#include "engine/cuda/cuda_device.hpp"
#endif

namespace vqood {

const std::vector<std::shared_ptr<Device>>& test_devices() {
  // Never destroyed: by the time statics are, cuDNN's own may be gone, and freeing a plan crashes.
  // It stays reachable, so LeakSanitizer does not report it.
  static const auto* const devices = [] {
    auto found = std::make_unique<std::vector<std::shared_ptr<Device>>>();
    found->push_back(open_cpu_device());
#ifdef VQOOD_HAS_CUDA
    if (cuda_device_count() > 0) found->push_back(open_cuda_device(0));
#endif
    return found.release();
  }();
  return *devices;
}

}  // namespace vqood
