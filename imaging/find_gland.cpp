#include "imaging/find_gland.hpp"

#include <utility>

#include "imaging/channels.hpp"
#include "imaging/masks.hpp"
#include "imaging/resample.hpp"
#include "support/error.hpp"

namespace vqood {

namespace {

/// A cube of 3 cm. It stands in for the gland, which the diffusion channels are scaled by.
Image first_guess(const Grid& t2w) {
  const Grid grid{.extent = {30, 30, 30}};
  return {centred_at(grid, centre_of(t2w)), std::vector<float>(grid.extent.voxels(), 1)};
}

/// Cohorts that state no spacing are mostly whole scans, resized to one shape.
Preparation preparation_of(const Segmenter& segmenter, const Grid& t2w) {
  Preparation preparation = segmenter.preparation;
  if (segmenter.knows_scale) return preparation;
  const Grid scan = in_lps_order(t2w);
  const Eigen::Array3d lengths = size_of(scan) * Eigen::Array3d(scan.spacing.data());
  Eigen::Array3d::Map(preparation.spacing.data()) =
      (lengths / size_of({preparation.extent})).reverse();
  return preparation;
}

FoundGland segment_around(Image gland, const StudyImages& images, const Segmenter& segmenter) {
  const Grid& t2w = images.t2w.grid;
  const CaseRecord record = make_channels(images, std::move(gland), preparation_of(segmenter, t2w));
  auto [probability, doubt] = segmenter.segment(record);
  const Image on_case{record.info.provenance->grid, std::move(probability)};
  FoundGland found{largest_component(resample(on_case, t2w), 0.5F)};
  if (!doubt.empty()) found.doubts.push_back(std::move(doubt));
  require(measure_foreground(found.mask, t2w).millilitres > 0,
          "the segmenter finds no gland in it. Give its mask with --gland.");
  return found;
}

}  // namespace

FoundGland find_gland(const StudyImages& images, const Segmenter& segmenter) {
  FoundGland found = segment_around(first_guess(images.t2w.grid), images, segmenter);
  found = segment_around(std::move(found.mask), images, segmenter);
  if (!segmenter.knows_scale) {
    found.doubts.emplace_back(
        "The segmenter's training cases stated no spacing, so it saw the whole scan at a scale "
        "that may be wrong.");
  }
  return found;
}

}  // namespace vqood
