#pragma once

#include <filesystem>
#include <string>

#include "support/files.hpp"
#include "train/stage.hpp"

namespace vqood {

struct EpochRecord {
  int epoch = 0;  ///< From 1.
  double rate = 0;
  double seconds = 0;
  Metrics training;  ///< Means over the epoch's steps.
  Metrics validation;
};

/// A CSV file with two rows an epoch: one for training and one for validation.
class TrainingLog {
 public:
  explicit TrainingLog(const std::filesystem::path& path);

  void add(const std::string& stage, const EpochRecord& record);
  void commit() { file_.commit(); }
  /// Where it grows until it is committed.
  [[nodiscard]] const std::filesystem::path& live_path() const { return file_.temporary_path(); }

 private:
  PendingFile file_;
};

}  // namespace vqood
