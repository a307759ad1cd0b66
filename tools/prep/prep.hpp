#pragma once

#include <filesystem>
#include <vector>

#include "engine/compute.hpp"
#include "tools/prep/choose_preparation.hpp"
#include "tools/study_options.hpp"

namespace vqood {

struct PrepOptions {
  std::vector<std::filesystem::path> inputs;
  std::filesystem::path out;
  StudyOptions studies;
  PreparationRequest preparation;
  bool pseudonyms = false;
  std::filesystem::path key;  ///< Beside the cohort file, unless given.
  std::filesystem::path pictures;
  ComputeOptions compute;
};

/// Prints every series as a row of CSV.
void list_series(const PrepOptions& options);

/// Writes or adds to the cohort file, going on past studies that fail. Says whether none did.
bool run_prep(const PrepOptions& options);

}  // namespace vqood
