#pragma once

#include <string>
#include <vector>

#include "data/case.hpp"
#include "infer/findings.hpp"

namespace vqood {

inline constexpr const char* image_kind = "the image";

/// Each channel's intensities, texture and layout, which need no network. Pixels that are 0 in
/// every channel lie outside the scan, and do not count.
Evidence image_evidence(const Case& scan, const std::vector<std::string>& channels);

}  // namespace vqood
