#pragma once

#include <memory>
#include <span>

#include "engine/ops/region.hpp"
#include "infer/detection_program.hpp"
#include "infer/model.hpp"

namespace vqood {

/// The sums of the distances, over some slices.
struct DistanceSums {
  int slices = 0;
  double perceptual = 0;
  double reconstruction = 0;
  /// Even a latent that has overflowed gets a code, so only this can show it.
  double compactness = 0;
};

/// Gathers the slices that have a region into full batches, with the features that the detector has
/// already found, and compares them with their reconstructions.
class ComparisonQueue {
 public:
  ComparisonQueue(const Model& model, const DetectionProgram& source);
  ComparisonQueue(const ComparisonQueue&) = delete;
  ComparisonQueue& operator=(const ComparisonQueue&) = delete;
  ~ComparisonQueue();

  /// Comes before slices whose regions have these boxes are added.
  void make_room(std::span<const Box> boxes);
  /// `slot` is the slice's place in the detector's last batch.
  void add(int slot, std::span<const float> frame, std::span<const float> region);
  /// Over the slices added since the last call.
  DistanceSums take_sums();

 private:
  struct Comparison;

  void flush();

  const Model* model_;
  const DetectionProgram* source_;
  Size largest_region_;
  std::unique_ptr<Comparison> comparison_;
  int waiting_ = 0;
  DistanceSums sums_;
};

}  // namespace vqood
