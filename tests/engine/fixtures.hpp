#pragma once

#include <cstdint>
#include <vector>

#include "support/random.hpp"

namespace vqood {

std::vector<float> normal_values(std::int64_t count, Random& random);

/// |actual - expected| / |expected|
double relative_error(const std::vector<float>& actual, const std::vector<float>& expected);

}  // namespace vqood
