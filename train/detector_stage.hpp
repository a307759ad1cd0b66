#pragma once

#include <memory>

#include "models/detector.hpp"
#include "train/stage.hpp"

namespace vqood {

/// The supervised stage. Every slice of the split has a known target.
std::unique_ptr<Stage> make_detector_stage(Detector& detector, const StageSetting& setting,
                                           Split split);

}  // namespace vqood
