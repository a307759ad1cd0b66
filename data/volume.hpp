#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "data/extent.hpp"

namespace HighFive {  // NOLINT(readability-identifier-naming)
class DataSet;
}

namespace vqood {

/// The slices that a file compresses together, decompressed but still in their compact stored type.
using Slab = std::vector<std::byte>;

/// One dataset of a case, open for reading from any number of threads.
class Volume {
 public:
  /// Fails unless the dataset is a 3D array of numbers, within the limits and held in its own file.
  /// `where` begins every message about it.
  Volume(const HighFive::DataSet& dataset, std::string where);

  [[nodiscard]] const std::string& where() const;
  [[nodiscard]] const Extent& extent() const;
  /// Which slab holds a slice.
  [[nodiscard]] int slab_of(int slice) const;
  [[nodiscard]] Slab read_slab(int index) const;
  /// Takes a slice out of the slab that holds it.
  void unpack(const Slab& slab, int slice, std::span<float> pixels) const;
  [[nodiscard]] std::vector<float> read_all() const;

 private:
  struct Stored;
  std::shared_ptr<const Stored> stored_;
};

}  // namespace vqood
