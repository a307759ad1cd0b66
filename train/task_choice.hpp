#pragma once

#include <string>

#include "data/survey.hpp"
#include "infer/model.hpp"

namespace vqood {

/// The task of a run with a given detector, which decides it where it records one. `name` is the
/// detector's, for messages.
Task task_for_detector(const SavedDetector& given, const std::string& name, const Cohort& cohort,
                       const TaskRequest& request);

}  // namespace vqood
