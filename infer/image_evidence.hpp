#pragma once

#include <string>
#include <vector>

#include "data/case.hpp"
#include "infer/findings.hpp"

namespace vqood {

inline constexpr const char* image_kind = "the image";

/// Adds each channel's intensities and texture, which need no network. Pixels that are 0 in every
/// channel lie outside the scan, and do not count.
void add_image_evidence(const Case& scan, const std::vector<std::string>& channels,
                        Evidence& evidence);

}  // namespace vqood
