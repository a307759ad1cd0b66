#pragma once

#include <vector>

#include "data/case.hpp"
#include "infer/findings.hpp"

namespace vqood {

/// A rectangle of pixels, the same in every slice.
struct Crop {
  int top = 0;
  int left = 0;
  int height = 0;
  int width = 0;
};

/// What one slice holds. The masks are counted in pixels.
struct SliceContent {
  int gland = 0;
  int target = 0;
  int predicted = 0;
  float uncertainty = 0;  ///< Summed.
  bool reconstructed = false;
};

/// Where in a case there is something to see.
struct Outline {
  Crop crop;  ///< Holds every mask, with some anatomy around it.
  std::vector<SliceContent> slices;
  std::vector<int> order;  ///< Of the slices, the most telling first.
  float peak_uncertainty = 0;
};

Outline outline_case(const Case& scan, const Maps& maps);

}  // namespace vqood
