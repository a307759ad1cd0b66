#pragma once

#include <string>

#include "data/cohort.hpp"
#include "data/task.hpp"

namespace vqood {

/// A checksum of all that training takes from a surveyed cohort. The file's name, date and
/// compression play no part.
std::string fingerprint(const Cohort& cohort, const Task& task);

}  // namespace vqood
