#pragma once

#include <string>

#include "data/packed_case.hpp"

namespace vqood {

/// A PNG to check a case by eye: a column for each channel, and a row for the gland's apex, middle
/// and base. The gland is outlined in green and lesions in red.
std::string draw_case(const CaseRecord& record);

}  // namespace vqood
