#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/batch.hpp"
#include "data/cohort.hpp"
#include "data/task.hpp"

namespace vqood {

/// The datasets that a task reads from one case, open and checked in all but their voxels.
class CaseReader {
 public:
  /// Gives the slab `index` of `volume`, which is dataset number `dataset` of those that are read.
  using SlabSource = std::function<std::shared_ptr<const Slab>(const Volume& volume,
                                                               std::size_t dataset, int index)>;

  CaseReader(const Cohort& cohort, const std::string& id, const Task& task);

  [[nodiscard]] const CaseInfo& info() const { return info_; }
  [[nodiscard]] const Extent& extent() const { return volumes_.front().extent(); }

  /// Checks a slice's voxels and writes them into the top left of `out`, leaving the padding alone.
  /// Without `with_target` the target is left alone too; one that the case lacks reads as empty.
  void read(int slice, bool with_target, const SlabSource& source, const SliceView& out) const;

 private:
  CaseInfo info_;
  std::vector<Volume> volumes_;  ///< The channels, then whichever of the masks below there are.
  std::size_t channels_;
  std::optional<std::size_t> gland_;
  std::optional<std::size_t> target_;
  std::optional<int> classes_;  ///< Empty for a binary mask.
};

}  // namespace vqood
