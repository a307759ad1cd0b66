#pragma once

#include <string>
#include <vector>

#include "data/cohort.hpp"
#include "train/training.hpp"

namespace vqood {

/// Finds, before anything is trained, what would spoil the comparison: a test case that is a
/// training case too, or a collection in `in_distribution` that no test case has. Gives those
/// collections, or if there are none, the ones that both cohorts have.
std::vector<std::string> check_test_cohort(const Cohort& test, const TrainingOptions& training,
                                           const std::vector<std::string>& in_distribution);

}  // namespace vqood
