#pragma once

#include <memory>

#include "engine/device.hpp"

namespace vqood {

/// Sets the calling thread's number of workers too, unless `threads` is 0.
std::unique_ptr<Device> open_cpu_device(int threads = 0);

}  // namespace vqood
