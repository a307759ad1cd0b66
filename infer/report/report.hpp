#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "data/case.hpp"
#include "infer/findings.hpp"

namespace vqood {

struct ReportSetting {
  Task task;
  std::string method;
  std::optional<CalibrationSummary> calibration;
  std::size_t cases = 0;  ///< How many will be added.
};

/// Writes report.html a case at a time, in memory that does not grow with their images. Without
/// commit() the destination stays as it was.
class Report {
 public:
  Report(const std::filesystem::path& path, ReportSetting setting);
  Report(const Report&) = delete;
  Report& operator=(const Report&) = delete;
  ~Report();

  /// A case that could not be scored.
  void add(const ScoreRow& row);
  void add(const ScoreRow& row, const Case& scan, const Maps& maps);
  void commit();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace vqood
