#pragma once

#include <memory>

#include "methods/method.hpp"
#include "train/slice_selection.hpp"
#include "train/stage.hpp"

namespace vqood {

/// The unsupervised stage, which sees through the frozen detector.
std::unique_ptr<Stage> make_reconstruction_stage(Autoencoder& autoencoder,
                                                 const AutoencoderPlan& plan,
                                                 const Detector& detector,
                                                 const StageSetting& setting, Selection selection);

}  // namespace vqood
