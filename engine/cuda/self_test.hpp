#pragma once

// Holds any device to the results of another, on small problems.

#include <functional>
#include <string>

#include "engine/cuda/memo.hpp"
#include "engine/cuda/probes.hpp"
#include "engine/device.hpp"

namespace vqood::gpu {

/// Makes the device use a plainer form of a part from now on. False if there is none.
using GiveWay = std::function<bool(TunedPart)>;

struct SelfTest {
  bool passed = true;  ///< At last, if something gave way.
  bool gave_way = false;
  std::string table;  ///< A line for each attempt.
};

/// The reference computes in f32, whatever the device does.
SelfTest run_self_test(Device& device, Device& reference, const GiveWay& give_way);

/// Fails unless the device passes, or has passed before with nothing giving way.
void require_self_test(Device& device, Device& reference, const GiveWay& give_way, Memo& memo);

}  // namespace vqood::gpu
