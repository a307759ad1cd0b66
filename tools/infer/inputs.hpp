#pragma once

#include <deque>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "data/case.hpp"
#include "engine/compute.hpp"
#include "imaging/find_gland.hpp"
#include "infer/calibrate.hpp"
#include "infer/findings.hpp"
#include "tools/study_options.hpp"

namespace vqood {

/// A case's row, as far as reading it fills that in, and the case if it could be read.
struct ReadCase {
  ScoreRow row;
  std::optional<Case> scan;
};

/// The cases of cohort files and of studies, in the order of the inputs, as a model takes them.
class Inputs {
 public:
  /// `model` is the name of the model whose task this is, for messages.
  Inputs(const std::vector<std::filesystem::path>& paths, const StudyOptions& options, Task task,
         const std::string& model, const Compute& compute);

  [[nodiscard]] std::size_t size() const { return cases_.size(); }
  /// Such a case must be read on the device's thread, and any other may be on any thread.
  [[nodiscard]] bool takes_device(std::size_t index) const;
  [[nodiscard]] ReadCase read(std::size_t index) const;

 private:
  void add_cohort(const std::filesystem::path& path);
  void add_studies(const std::vector<std::filesystem::path>& paths, const SeriesRequest& series);
  [[nodiscard]] ReadCase read_stored(const CaseRef& stored) const;
  [[nodiscard]] ReadCase read_study(const Study& study) const;

  Task task_;
  std::deque<Cohort> cohorts_;
  std::vector<Study> studies_;
  std::vector<std::variant<CaseRef, std::size_t>> cases_;  ///< A number is a place in `studies_`.
  Preparation preparation_;
  std::optional<Segmenter> segmenter_;
};

}  // namespace vqood
