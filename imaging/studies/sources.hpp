#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "imaging/studies/series.hpp"

namespace vqood {

class Table;
struct Column;

struct VolumeFile {
  std::filesystem::path path;
  std::size_t input = 0;  ///< Which of the user's inputs it came from.
};

/// Takes out of `files` those that lie in an nnU-Net or Decathlon data set, and gives their
/// studies.
std::vector<FoundStudy> take_training_layouts(std::vector<VolumeFile>& files);

/// The studies that volumes make up, going by their names.
std::vector<FoundStudy> group_volumes(std::span<const VolumeFile> files);

/// The columns of a manifest, and its studies. Paths are relative to `folder`.
std::vector<Column> manifest_columns();
std::vector<FoundStudy> manifest_studies(const Table& table, const std::filesystem::path& folder);

}  // namespace vqood
