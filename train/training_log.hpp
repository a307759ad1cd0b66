#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "support/files.hpp"
#include "train/metrics.hpp"

namespace vqood {

struct EpochRecord {
  int epoch = 0;  ///< From 1.
  double rate = 0;
  double seconds = 0;
  Metrics training;  ///< Means over the epoch's steps.
  Metrics validation;
};

/// A CSV file with two rows an epoch: one for training and one for validation. Every metric has a
/// column. Until it is committed, it grows under its temporary name.
class TrainingLog {
 public:
  /// No other process may write `path` meanwhile.
  explicit TrainingLog(std::filesystem::path path);

  void add(const std::string& stage, const EpochRecord& record);
  void commit();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] const std::string& text() const { return text_; }
  /// Goes on from what text() gave. Fails with a clause if it is no log.
  void restore(std::string text);

 private:
  [[nodiscard]] std::vector<std::string> columns() const;
  void add_column(const std::string& name);
  /// Brings the file up to date with the text.
  void flush();

  std::filesystem::path path_;
  std::string text_;
  std::optional<PendingFile> file_;
  std::size_t flushed_ = 0;
};

}  // namespace vqood
