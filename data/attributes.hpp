#pragma once

#include <string>

#include "data/cohort.hpp"
#include "data/hdf5.hpp"

namespace vqood {

/// Sets the fields of `info` that a case's group states as attributes. `where` begins messages.
void read_attributes(const HighFive::Group& group, const std::string& where, CaseInfo& info);

void write_attributes(HighFive::Group& group, const CaseInfo& info);

}  // namespace vqood
