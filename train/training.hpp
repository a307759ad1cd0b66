#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "data/survey.hpp"
#include "engine/compute.hpp"
#include "train/recipe.hpp"
#include "train/run.hpp"

namespace vqood {

struct TrainingOptions {
  std::filesystem::path cohort;
  RunOptions run;
  /// A trained detector, which takes the place of the first stage.
  std::filesystem::path detector;
  TaskRequest task;
  std::string preset;
  Recipe recipe;
  std::uint64_t seed = 0;
  ComputeOptions compute;
};

/// Trains the detector and then the VQ-VAE2, and writes the model file and its log.
void run_training(const TrainingOptions& options);

}  // namespace vqood
