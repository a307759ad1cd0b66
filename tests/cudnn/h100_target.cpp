#include "tests/cudnn/h100_target.hpp"

#include <string_view>

namespace vqood::testing {
namespace {

// Written by hand, not read from a card.
constexpr std::string_view h100_json = R"({
  "deviceName": "NVIDIA H100 80GB HBM3", "deviceVer": 900, "driverVer": 13000,
  "multiProcessorCount": 132, "warpSize": 32, "maxCtasPerSM": 32,
  "maxSharedMemoryPerBlock": 49152, "maxSharedMemoryPerBlockOptin": 232448,
  "reservedSharedMemoryPerBlock": 1024, "maxRegistersPerSM": 65536, "regsPerBlock": 65536,
  "maxThreadsPerBlock": 1024, "maxThreadsPerSM": 2048,
  "maxBlockSize": [1024, 1024, 64], "maxGridSize": [2147483647, 65535, 65535],
  "totalGlobalMem": 85029158912, "l2CacheSize": 52428800,
  "smClockRateKHz": 1980000, "memClockRateKHz": 2619000,
  "pciDeviceId": 0, "cudaDeviceId": 0, "isTccDriver": 0, "supportCoopLaunch": 1})";

}  // namespace

const gpu::Descriptor& h100_properties() {
  static const gpu::Descriptor properties =
      gpu::Descriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR)
          .set(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION,
               std::vector(h100_json.begin(), h100_json.end()))
          .finalize();
  return properties;
}

gpu::PlanTarget h100_target() {
  return [](gpu::Descriptor& descriptor) {
    if (descriptor.kind() == CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR) {
      descriptor.set(CUDNN_ATTR_ENGINEHEUR_DEVICEPROP, h100_properties());
    } else if (descriptor.kind() == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR) {
      descriptor.set(CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP, h100_properties());
    }
  };
}

}  // namespace vqood::testing
