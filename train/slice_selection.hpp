#pragma once

#include <cstdint>
#include <vector>

#include "models/detector.hpp"
#include "train/stage.hpp"

namespace vqood {

/// Where the features of a slice and of its reconstruction are compared.
enum class Region : std::uint8_t { gland, predicted_foreground, whole_slice };

struct Selection {
  Split split;
  Region region = Region::gland;
  /// A size that holds the box around each slice's region.
  Size largest_region;
};

/// The slices for the unsupervised stage: those with a region, less the hardest training slices.
Selection select_slices(const Detector& detector, const StageSetting& setting, Loader& loader,
                        const Split& all);

struct RatedSlice {
  SliceRef slice;
  float loss = 0;  ///< The detector's; it counts only where the slice has a target.
};

/// Drops the tenth with the highest loss, apart among slices with and without foreground, so that
/// a lesion does not become an outlier for being hard. Keeps the order.
std::vector<SliceRef> without_hardest(const std::vector<RatedSlice>& rated);

}  // namespace vqood
