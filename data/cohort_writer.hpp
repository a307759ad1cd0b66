#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "data/cohort.hpp"
#include "data/extent.hpp"

namespace vqood {

/// A case as a cohort file holds it: every array is [slices, height, width].
struct CaseRecord {
  CaseInfo info;  ///< Its list of datasets is not used.
  Extent extent;
  std::map<std::string, std::vector<float>> images;
  std::map<std::string, std::vector<std::uint8_t>> masks;
};

/// Writes a cohort file a case at a time: images as float16, one compressed chunk for each slice.
/// Without commit() the destination stays as it was.
class CohortWriter {
 public:
  explicit CohortWriter(const std::filesystem::path& path);
  CohortWriter(const CohortWriter&) = delete;
  CohortWriter& operator=(const CohortWriter&) = delete;
  ~CohortWriter();

  void add(const CaseRecord& record);
  void commit();

 private:
  struct File;
  std::unique_ptr<File> file_;
};

}  // namespace vqood
