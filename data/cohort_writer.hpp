#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "data/packed_case.hpp"

namespace vqood {

/// Writes a cohort file a case at a time: images as float16, one compressed chunk for each slice.
/// Without commit() the destination stays as it was.
class CohortWriter {
 public:
  /// `add` is for the holder of a LockFile. It starts from a copy of the file, if there is one.
  enum class Mode : std::uint8_t { create, add };

  explicit CohortWriter(const std::filesystem::path& path, Mode mode = Mode::create);
  CohortWriter(const CohortWriter&) = delete;
  CohortWriter& operator=(const CohortWriter&) = delete;
  ~CohortWriter();

  void add(const PackedCase& packed);
  void add(const CaseRecord& record) { add(PackedCase(record)); }
  void commit();

 private:
  struct File;
  std::unique_ptr<File> file_;
};

}  // namespace vqood
