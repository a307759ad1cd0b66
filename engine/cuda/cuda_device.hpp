#pragma once

#include <memory>

#include "engine/device.hpp"

namespace vqood {

/// How many GPUs this process may use; 0 where there is none or no driver. Fails where a driver is
/// there but cannot be used.
int cuda_device_count();

std::unique_ptr<Device> open_cuda_device(int index);

}  // namespace vqood
