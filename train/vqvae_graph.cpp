#include "train/vqvae_graph.hpp"

#include "engine/ops/losses.hpp"
#include "engine/ops/region.hpp"

namespace vqood {

VqVaeGraph::VqVaeGraph(const VqVae& vqvae, Mode mode, const Detector& detector,
                       const StageSetting& setting, Region region, Size largest_region, int slices)
    : graph(setting.compute.passes),
      inputs(graph, setting.batch_of(slices), setting.compute.precision) {
  Original original{.image = inputs.image, .frame = inputs.frame};
  const auto set_region = [&](Tensor mask) {
    original.region = mask;
    boxes = bounded_boxes(mask, largest_region);
  };
  // A region that is known before the detector runs spares it work on the original too.
  if (region == Region::gland) set_region(inputs.gland);
  if (region == Region::whole_slice) set_region(inputs.frame);
  const Detection detection = detector(inputs.image, Mode::frozen);
  if (!original.region) set_region(predict(detection.logits, inputs.frame).foreground);
  original.features = detection.features;
  reconstruction = vqvae(inputs.image, mode);
  terms = vqvae_loss(reconstruction, compare(detector, original, reconstruction.image),
                     setting.loss_weights());
}

Tensors VqVaeGraph::outputs() const {
  Tensors tensors{boxes};
  for (const LossTerm& term : terms) tensors.push_back(term.per_slice);
  for (const Quantization& level : reconstruction.levels) {
    tensors.insert(tensors.end(), {level.latents, level.indices, level.distances});
  }
  return tensors;
}

}  // namespace vqood
