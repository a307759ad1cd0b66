#pragma once

#include <memory>

#include "models/vqvae.hpp"
#include "train/slice_selection.hpp"
#include "train/stage.hpp"

namespace vqood {

/// The unsupervised stage, which sees through the frozen detector.
std::unique_ptr<Stage> make_vqvae_stage(VqVae& vqvae, const Detector& detector,
                                        const StageSetting& setting, Selection selection);

}  // namespace vqood
