#pragma once

#include <memory>
#include <span>
#include <vector>

#include "data/case.hpp"
#include "engine/ops/region.hpp"
#include "infer/detection_program.hpp"
#include "infer/feature_sums.hpp"
#include "infer/findings.hpp"
#include "infer/model.hpp"

namespace vqood {

/// Sums over the slices of a case that have a region.
struct Comparisons {
  int slices = 0;
  double perceptual = 0;
  double reconstruction = 0;
  /// Even a latent that has overflowed gets a code, so only its losses can show it.
  double latent_losses = 0;
  /// Of the original, for each of the detector's blocks. A method with a score of its own has none.
  std::vector<FeatureSums> in_region;
};

/// Gathers the slices that have a region into full batches, with the features that the detector has
/// already found, and compares them with their reconstructions. The model has an autoencoder.
class ComparisonQueue {
 public:
  ComparisonQueue(const Model& model, const DetectionProgram& source, bool with_maps);
  ComparisonQueue(const ComparisonQueue&) = delete;
  ComparisonQueue& operator=(const ComparisonQueue&) = delete;
  ~ComparisonQueue();

  /// Begins a case. With maps, it adds to their uncertainty and makes their reconstruction.
  void start(const Case& scan, Maps& maps);
  /// Comes before slices whose regions have these boxes are added.
  void make_room(std::span<const Box> boxes);
  /// `slot` is the slice's place in the detector's last batch.
  void add(int slice, int slot, std::span<const float> region);
  Comparisons finish();

 private:
  struct Comparison;

  void flush();
  void draw_maps();

  const Model* model_;
  const DetectionProgram* source_;
  bool with_maps_;
  Size largest_region_;
  std::unique_ptr<Comparison> comparison_;
  const Case* scan_ = nullptr;
  Maps* maps_ = nullptr;
  std::vector<int> waiting_;  ///< Slices of the case.
  Comparisons sums_;
};

}  // namespace vqood
