#pragma once

#include <vector>

#include "infer/batch_inputs.hpp"
#include "models/objective.hpp"
#include "train/slice_selection.hpp"

namespace vqood {

/// An autoencoder's loss on a batch, from the inputs on.
struct ReconstructionGraph {
  Graph graph;
  BatchInputs inputs;
  /// Around the regions. The results hold only if none is larger than `largest_region`. A loss
  /// without the perceptual term has none, and does not run the detector.
  Tensor boxes;
  Reconstruction reconstruction;
  std::vector<LossTerm> terms;

  ReconstructionGraph(const Autoencoder& autoencoder, Mode mode, const Detector& detector,
                      const StageSetting& setting, Region region, Size largest_region, int slices);

  [[nodiscard]] Tensor loss() const { return terms.front().per_slice; }
  /// The boxes, the terms, and each level's latents, indices and distances.
  [[nodiscard]] Tensors outputs() const;
};

}  // namespace vqood
