#pragma once

#include <filesystem>
#include <string>

#include "engine/compute.hpp"

namespace vqood {

struct Scoring {
  double seconds = 0;     ///< From opening the model to the last line of scores.csv.
  bool complete = false;  ///< No case failed.
};

/// Scores one cohort with one model after another.
class CohortScorer {
 public:
  CohortScorer(std::filesystem::path cohort, ComputeOptions compute);

  /// Writes scores.csv beside the model, unless a note there says that the one that is there came
  /// from this very model and cohort.
  [[nodiscard]] Scoring score(const std::filesystem::path& model) const;

 private:
  std::filesystem::path cohort_;
  std::string cohort_checksum_;
  ComputeOptions compute_;
};

}  // namespace vqood
