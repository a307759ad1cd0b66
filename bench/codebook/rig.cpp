#include "bench/codebook/rig.hpp"

namespace vqood::bench {

std::unique_ptr<Rig> open_rig(Device& device) {
#ifdef VQOOD_HAS_CUDA
  if (auto rig = open_cuda_rig(device)) return rig;
#endif
  return open_cpu_rig(device);
}

}  // namespace vqood::bench
