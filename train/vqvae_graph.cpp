#include "train/vqvae_graph.hpp"

#include "engine/ops/losses.hpp"

namespace vqood {

VqVaeGraph::VqVaeGraph(const VqVae& vqvae, Mode mode, const Detector& detector,
                       const StageSetting& setting, Region region, int slices, Passes passes)
    : graph(passes), inputs(graph, setting.batch_of(slices), setting.precision) {
  const Detection detection = detector(inputs.image, Mode::frozen);
  Original original{inputs.image, detection.features, inputs.frame, inputs.frame};
  if (region == Region::gland) original.region = inputs.gland;
  if (region == Region::predicted_foreground) {
    original.region = predict(detection.logits, inputs.frame).foreground;
  }
  reconstruction = vqvae(inputs.image, mode);
  terms = vqvae_loss(reconstruction, compare(detector, original, reconstruction.image),
                     setting.recipe.loss_weights);
}

Tensors VqVaeGraph::outputs() const {
  Tensors tensors;
  for (const LossTerm& term : terms) tensors.push_back(term.per_slice);
  for (const Quantization& level : reconstruction.levels) {
    tensors.insert(tensors.end(), {level.latents, level.indices, level.distances});
  }
  return tensors;
}

}  // namespace vqood
