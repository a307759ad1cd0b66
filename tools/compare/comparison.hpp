#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tools/compare/entry.hpp"
#include "train/training.hpp"

namespace vqood {

struct ComparisonOptions {
  /// What all entries share. Its detector is for those that have an autoencoder.
  TrainingOptions training;
  std::filesystem::path test;
  std::vector<Entry> entries;
  std::vector<std::string> in_distribution;
  /// Further columns by which to rank the cases of the entries that have an autoencoder.
  std::vector<std::string> columns;
  std::filesystem::path out = "comparison";
};

/// Trains and scores each entry in a folder of its own, as far as that has not been done with the
/// same data and settings, and writes the comparison. Says whether every case could be scored.
bool run_comparison(const ComparisonOptions& options);

}  // namespace vqood
