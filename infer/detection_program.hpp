#pragma once

#include <cstdint>
#include <vector>

#include "engine/compute.hpp"
#include "engine/ops/losses.hpp"
#include "infer/batch_inputs.hpp"
#include "models/detector.hpp"

namespace vqood {

/// What the detector made of one padded slice.
struct SliceDetection {
  std::vector<float> heatmap;
  std::vector<std::int32_t> classes;
  float peak = 0;  ///< Of the heatmap, and NaN if any of it is.
};

/// The frozen detector, compiled for batches of one shape.
struct DetectionProgram {
  Graph graph;
  BatchInputs inputs;
  Detection detection;
  Prediction prediction;
  /// The image, then its features.
  Tensors kept;
  Program program;

  DetectionProgram(const Detector& detector, Shape shape, const Compute& compute);

  [[nodiscard]] const Shape& shape() const { return inputs.input.shape(); }
  /// Runs on as many slices as fit, from `first` on.
  std::vector<SliceDetection> run(const Batch& batch, int first);
};

}  // namespace vqood
