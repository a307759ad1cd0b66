#pragma once

#include "train/run.hpp"
#include "train/stage.hpp"

namespace vqood {

/// The training loop. Leaves the network as it was after the epoch that validated best.
/// It goes on from where the run's checkpoint has it, and writes new ones.
void fit(Stage& stage, Loader& loader, Run& run);

}  // namespace vqood
