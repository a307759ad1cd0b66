#pragma once

#include <optional>
#include <vector>

#include "infer/verdict/reference.hpp"

namespace vqood {

/// What it takes to turn findings into a verdict. It holds nothing of any one case but its score.
struct Calibration {
  Reference reference;
  /// Of in-distribution cases that were not trained on, in rising order. There is at least one.
  std::vector<float> scores;
  /// A value of the uncertainty map that one in a hundred of their regions' pixels passes.
  float high_uncertainty = 0;

  /// Nothing if the tensors hold none. Fails with a clause.
  static std::optional<Calibration> load(const StateDict& tensors);
  [[nodiscard]] StateDict save() const;
};

}  // namespace vqood
