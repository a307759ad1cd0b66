#include <doctest/doctest.h>

#include "tests/kernels/cases.hpp"
#include "tests/kernels/devices.hpp"

TEST_CASE("every call agrees with its reference on every device") {
  for (const auto& device : vqood::test_devices()) vqood::testing::check_all_kernels(*device);
}
