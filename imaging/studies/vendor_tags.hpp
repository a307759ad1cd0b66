#pragma once

#include <optional>
#include <string_view>

namespace vqood {

class Fields;

/// The b-value in a Siemens CSA image header, of either version. Any bytes may be given.
std::optional<double> csa_b_value(std::string_view header);

/// The b-value of a single-frame image, from the standard's attribute or else its maker's own.
std::optional<float> b_value_of(const Fields& image);

/// Whether a diffusion image is a mean over the directions, as Philips appends to a series.
bool is_isotropic(const Fields& image);

/// What Philips has multiplied an image by, which may differ from one to the next.
std::optional<double> philips_scale_slope(const Fields& image_or_frame);

}  // namespace vqood
