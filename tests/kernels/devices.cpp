#include "tests/kernels/devices.hpp"

#include "engine/cpu/cpu_device.hpp"
#ifdef VQOOD_HAS_CUDA
#include "engine/cuda/cuda_device.hpp"
#endif

namespace vqood {

const std::vector<std::shared_ptr<Device>>& test_devices() {
  static const auto devices = [] {
    std::vector<std::shared_ptr<Device>> found{open_cpu_device()};
#ifdef VQOOD_HAS_CUDA
    if (cuda_device_count() > 0) found.push_back(open_cuda_device(0));
#endif
    return found;
  }();
  return devices;
}

}  // namespace vqood
