#pragma once

#include <filesystem>
#include <vector>

#include "imaging/studies/study.hpp"

namespace CLI {
class App;
}

namespace vqood {

/// What the user says about studies, to vqood-prep and vqood-infer alike.
struct StudyOptions {
  std::filesystem::path gland;
  std::filesystem::path lesion;
  std::filesystem::path labels;
  std::filesystem::path segmenter;
  SeriesRequest series;

  void add_to(CLI::App& app);
  [[nodiscard]] bool any() const;
};

/// Gives the studies their labels and masks.
void annotate(std::vector<Study>& studies, const StudyOptions& options);

}  // namespace vqood
