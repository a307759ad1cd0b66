#pragma once

#include <memory>
#include <optional>

#include "data/case.hpp"
#include "engine/compute.hpp"
#include "infer/model.hpp"

namespace vqood {

struct Scores {
  float prediction = 0;
  std::optional<float> dice;
  float perceptual = 0;
  float reconstruction = 0;
  /// The detector found no region in any slice, so whole slices were compared.
  bool found_nothing = false;
};

/// Scores one case after another, of any sizes.
class Scorer {
 public:
  /// The model must outlive the scorer.
  Scorer(const Model& model, Compute compute);
  Scorer(const Scorer&) = delete;
  Scorer& operator=(const Scorer&) = delete;
  ~Scorer();

  Scores score(const Case& scan);

 private:
  class Programs;

  const Model* model_;
  Compute compute_;
  /// For the size of the last case.
  std::unique_ptr<Programs> programs_;
};

}  // namespace vqood
