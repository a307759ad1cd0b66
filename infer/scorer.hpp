#pragma once

#include <cstdint>
#include <memory>

#include "data/case.hpp"
#include "engine/compute.hpp"
#include "infer/findings.hpp"
#include "infer/model.hpp"

namespace vqood {

/// Scores one case after another, of any sizes.
class Scorer {
 public:
  enum class Output : std::uint8_t { scores, maps };

  /// The model must outlive the scorer.
  Scorer(const Model& model, Compute compute, Output output = Output::scores);
  Scorer(const Scorer&) = delete;
  Scorer& operator=(const Scorer&) = delete;
  ~Scorer();

  Findings score(const Case& scan);

 private:
  class Programs;

  const Model* model_;
  Compute compute_;
  Output output_;
  /// For the size of the last case.
  std::unique_ptr<Programs> programs_;
};

}  // namespace vqood
