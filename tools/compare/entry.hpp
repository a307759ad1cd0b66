#pragma once

#include <string>
#include <vector>

#include "train/loss_weights.hpp"

namespace vqood {

/// A method, or an ablation of one.
struct Entry {
  const Method* method = nullptr;
  ChosenWeights weights;

  /// The method's name, then each weight after the separator: "vqood:perceptual=0".
  [[nodiscard]] std::string name(char separator = ':') const;
};

/// Reads such names. Fails if one is unknown, could not be trained, or comes twice.
std::vector<Entry> parse_entries(const std::vector<std::string>& names);

}  // namespace vqood
