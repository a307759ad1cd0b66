#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "imaging/studies/contrast.hpp"
#include "imaging/studies/geometry.hpp"
#include "imaging/studies/study.hpp"

namespace vqood {

/// A DICOM series or a volume file: what the choice among them rests on, and a way to its voxels.
struct Series {
  SeriesSummary summary;
  std::string mention;  ///< What records and messages call it. It identifies nobody.
  Contrast contrast = Contrast::other;
  Acquisition acquisition;
  double number = 0;  ///< Higher is later.
  bool axial = true;
  bool thin = false;  ///< Too thin a slab for a gland: a scan that was broken off, say.
  Vector3 spacing{};  ///< 0 where it is not known.
  /// The geometric mean of the images at `b`; without a b, the one volume that the series must be.
  std::function<Image(std::optional<float> b)> read;
};

/// A study whose series are yet to be chosen from, and whose id may yet need a suffix.
struct FoundStudy {
  Study study;
  std::vector<Series> series;
  std::size_t input = 0;  ///< Which of the user's inputs it came from.
  std::string time;       ///< Orders a patient's studies.
  std::string fault;      ///< Why it cannot be read, if that is known already.
  std::vector<std::string> notes;
  bool presumed = false;  ///< Whether it is a lone volume that nothing calls a T2.
};

/// Chooses the series to use, by the rule in docs/studies.md or as the user asks.
Study select_series(FoundStudy found, const SeriesRequest& request);

}  // namespace vqood
