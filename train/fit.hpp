#pragma once

#include "train/stage.hpp"
#include "train/training_log.hpp"

namespace vqood {

/// The training loop. Leaves the network as it was after the epoch with the least validation loss.
void fit(Stage& stage, Loader& loader, TrainingLog& log);

}  // namespace vqood
