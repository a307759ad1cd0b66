#pragma once

#include <string>
#include <vector>

#include "evaluation/bootstrap.hpp"
#include "evaluation/figures.hpp"

namespace vqood::evaluation {

/// All the figures of one method, with their intervals. `cases` are sorted by their fields.
Figures measure_cases(const std::vector<Case>& cases,
                      const std::vector<std::string>& in_distribution,
                      const Resampling& resampling);

}  // namespace vqood::evaluation
