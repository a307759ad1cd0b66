#pragma once

#include <filesystem>
#include <vector>

#include "engine/compute.hpp"

namespace vqood {

struct InferenceOptions {
  std::filesystem::path model;
  std::vector<std::filesystem::path> cohorts;
  std::filesystem::path out = "scores";
  ComputeOptions compute;
};

/// Scores every case into scores.csv, going on past those that fail. Says whether none did.
bool run_inference(const InferenceOptions& options);

}  // namespace vqood
