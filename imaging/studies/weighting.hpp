#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "imaging/studies/image.hpp"

namespace vqood {

/// The nearest whole b-value; nothing for a number that cannot be one, such as Philips' "unset".
std::optional<float> as_b_value(double stated);

/// The distinct b-values, ascending. Scanners state a slightly different b for each direction, so
/// values within 2% are one: each is replaced by the median of its kind.
std::vector<float> merge_b_values(std::vector<float>& b_values);

/// The b-values in the text of a .bval file.
std::vector<float> parse_b_values(std::string_view text, std::string_view name);

/// Of at least one image, all on one grid.
Image geometric_mean(std::vector<Image> images);

}  // namespace vqood
