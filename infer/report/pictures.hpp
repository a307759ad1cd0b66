#pragma once

#include <cstddef>
#include <string>

#include "infer/report/outline.hpp"

namespace vqood {

/// Encodes the slices of one case for page/slices.js. A slice is two pieces of base64 with a space
/// between them:
/// - a grey JPEG of tiles one below the other, the channels and then their reconstructions, each
///   padded to whole blocks of 8 rows so that none bleeds into the next;
/// - four deflated planes of bytes: gland, target, prediction and uncertainty.
class Pictures {
 public:
  /// The byte that stands for an uncertainty of `uncertainty_scale` or more.
  static constexpr int uncertainty_levels = 31;

  Pictures(const Case& scan, const Maps& maps, const Outline& outline, int channels,
           float uncertainty_scale);

  /// Lowers the quality, then the resolution, until the slice fits in `bytes` or is a thumbnail.
  /// Later slices keep both.
  std::string encode_within(int slice, std::size_t bytes);
  [[nodiscard]] std::string encode(int slice) const;

  /// How many of the scan's pixels one of a picture's spans, along each side.
  [[nodiscard]] int step() const { return step_; }
  [[nodiscard]] int height() const { return (outline_.crop.height + step_ - 1) / step_; }
  [[nodiscard]] int width() const { return (outline_.crop.width + step_ - 1) / step_; }

 private:
  static constexpr int good_quality = 85;
  static constexpr int least_quality = 55;
  static constexpr int quality_step = 15;

  [[nodiscard]] std::string images(int slice) const;
  [[nodiscard]] std::string overlays(int slice) const;

  const Case& scan_;
  const Maps& maps_;
  const Outline& outline_;
  int channels_;
  float uncertainty_scale_;
  int step_;
  int quality_ = good_quality;
};

}  // namespace vqood
