#pragma once

#include <string>
#include <vector>

#include "data/case.hpp"
#include "infer/findings.hpp"

namespace vqood {

/// What no score can make up for, each in a sentence. A case with any is never trusted, and says
/// nothing of the cases that may be.
std::vector<std::string> faults_of(const Case& scan, const Findings& findings);

}  // namespace vqood
