#include "train/reconstruction_graph.hpp"

#include "engine/ops/losses.hpp"
#include "engine/ops/region.hpp"

namespace vqood {

ReconstructionGraph::ReconstructionGraph(const Autoencoder& autoencoder, Mode mode,
                                         const Detector& detector, const StageSetting& setting,
                                         Region region, Size largest_region, int slices)
    : graph(setting.compute.passes),
      inputs(graph, setting.batch_of(slices), setting.compute.precision) {
  Original original{.image = inputs.image, .frame = inputs.frame};
  const auto set_region = [&](Tensor mask) {
    original.region = mask;
    if (setting.weights.perceptual > 0) boxes = bounded_boxes(mask, largest_region);
  };
  // A region that is known before the detector runs spares it work on the original too.
  if (region == Region::gland) set_region(inputs.gland);
  if (region == Region::whole_slice) set_region(inputs.frame);
  const Detection detection = detector(inputs.image, Mode::frozen);
  if (!original.region) set_region(predict(detection.logits, inputs.frame).foreground);
  original.features = detection.features;
  reconstruction = autoencoder(inputs.image, mode);
  terms = autoencoder_loss_terms(reconstruction, compare(detector, original, reconstruction.image),
                                 setting.weights);
}

Tensors ReconstructionGraph::outputs() const {
  Tensors tensors = boxes ? Tensors{boxes} : Tensors();
  for (const LossTerm& term : terms) tensors.push_back(term.per_slice);
  for (const Quantization& level : reconstruction.levels) {
    tensors.insert(tensors.end(), {level.latents, level.indices, level.distances});
  }
  return tensors;
}

}  // namespace vqood
