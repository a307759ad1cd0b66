#pragma once

#include <memory>
#include <vector>

#include "engine/device.hpp"

namespace vqood {

/// The CPU, then the first GPU where there is one.
const std::vector<std::shared_ptr<Device>>& test_devices();

}  // namespace vqood
