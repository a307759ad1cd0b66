#pragma once

#include <optional>
#include <string>

#include "infer/scorer.hpp"

namespace vqood {

/// One row of scores.csv.
struct ScoreRow {
  std::string id;
  std::string collection;
  std::optional<int> label;
  std::optional<Scores> scores;  ///< Nothing where the case could not be judged.
  std::string error;

  static std::string csv_header();
  [[nodiscard]] std::string csv() const;
};

}  // namespace vqood
