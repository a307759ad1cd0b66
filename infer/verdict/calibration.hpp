#pragma once

#include <optional>
#include <vector>

#include "infer/verdict/reference.hpp"

namespace vqood {

/// What it takes to turn findings into a verdict. It holds nothing of any one case but its score.
struct Calibration {
  std::optional<Reference> reference;  ///< Nothing for a method that has its own score.
  /// Of in-distribution cases that were not trained on, in rising order. There is at least one.
  std::vector<float> scores;
  /// A value of the uncertainty map that one in a hundred of their regions' pixels passes.
  float high_uncertainty = 0;

  [[nodiscard]] Strangeness assess(const Findings& findings) const;

  /// Nothing if the tensors hold none. Fails with a clause.
  static std::optional<Calibration> load(const StateDict& tensors);
  [[nodiscard]] StateDict save() const;
};

}  // namespace vqood
