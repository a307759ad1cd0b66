#pragma once

#include <new>
#include <string>

#include "engine/device_failure.hpp"
#include "support/error.hpp"

namespace vqood {

/// Does some work on one case of many. Returns why it failed, in words that name the case, or
/// nothing. A failure of the device is not the case's, and ends the run.
std::string failure_of(const std::string& id, const auto& work) {
  try {
    work();
    return {};
  } catch (const DeviceFailure& failure) {
    fail("{} The run stops at case {}. Free the GPU, choose another, or pass --device cpu.",
         failure.what(), id);
  } catch (const Error& error) {
    return error.what();
  } catch (const std::bad_alloc&) {
    return fmt::format("Case {}: out of memory. Crop it, or use a machine with more.", id);
  }
}

}  // namespace vqood
