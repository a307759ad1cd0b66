#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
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

/// A case whose slices are shuffled and deflated as HDF5's filters would do it, images as float16.
/// HDF5 itself takes several times as long, under its one global lock.
struct PackedCase {
  using Chunks = std::vector<std::vector<std::byte>>;

  explicit PackedCase(const CaseRecord& record);

  CaseInfo info;
  Extent extent;
  std::map<std::string, Chunks> images;
  std::map<std::string, Chunks> masks;
};

/// Higher levels gain little on noisy images.
inline constexpr int deflate_level = 1;

/// The values that come back when an image is stored and read.
std::vector<float> as_stored(std::span<const float> image);

}  // namespace vqood
