#pragma once

#include <optional>
#include <vector>

#include "data/case.hpp"
#include "infer/detection_program.hpp"
#include "infer/dice.hpp"

namespace vqood {

/// Gathers over a case's slices what a method reads from its detectors, beside the prediction.
class ReadingSums {
 public:
  /// The method's map, if the detectors give it, is drawn into `uncertainty` unless that is empty.
  ReadingSums(const DetectionProgram& source, const Case& scan, int classes,
              std::vector<float>& uncertainty);

  /// Adds the source's last batch, whose first slices are so many of the case's, from `first` on.
  void add(int first, int count);

  [[nodiscard]] double mean_strangeness() const { return strangeness_ / slices_; }
  /// One minus the mean Dice of all pairs of detectors, where there are several.
  [[nodiscard]] std::optional<float> disagreement() const;

 private:
  void add_votes(int count);

  const DetectionProgram* source_;
  const Case* scan_;
  std::vector<float>* uncertainty_;
  int slices_ = 0;
  double strangeness_ = 0;
  std::vector<Dice> pairs_;
};

}  // namespace vqood
