#pragma once

#include <vector>

#include "engine/compute.hpp"
#include "engine/ops/losses.hpp"
#include "infer/batch_inputs.hpp"
#include "models/detector.hpp"

namespace vqood {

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
  /// Runs on as many slices as fit, from `first` on, and gives the peak of each one's heatmap.
  std::vector<float> run(const Batch& batch, int first);
};

}  // namespace vqood
