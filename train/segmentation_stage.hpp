#pragma once

#include <memory>

#include "methods/method.hpp"
#include "train/stage.hpp"

namespace vqood {

/// The supervised stage. Every slice of the split has a known target.
std::unique_ptr<Stage> make_segmentation_stage(Detector& detector, const DetectorPlan& plan,
                                               const StageSetting& setting, Split split);

}  // namespace vqood
