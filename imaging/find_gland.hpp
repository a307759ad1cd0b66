#pragma once

#include <functional>
#include <string>
#include <vector>

#include "data/packed_case.hpp"
#include "imaging/preparation.hpp"
#include "imaging/studies/study.hpp"

namespace vqood {

struct Segmenter {
  struct Result {
    std::vector<float> probability;  ///< Of the gland, in each voxel of the case.
    std::string doubt;               ///< A sentence, unless the segmenter trusts the case.
  };

  Preparation preparation;
  /// Without it, the preparation's spacing means nothing.
  bool knows_scale = true;
  std::function<Result(const CaseRecord&)> segment;
};

struct FoundGland {
  Image mask;  ///< On the T2's grid.
  std::vector<std::string> doubts;
};

/// Segments around the T2's centre, and then around what was found. Fails if that is nothing.
FoundGland find_gland(const StudyImages& images, const Segmenter& segmenter);

}  // namespace vqood
