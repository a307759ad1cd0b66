#include "infer/comparison_queue.hpp"

#include <numeric>
#include <utility>

#include "infer/maps.hpp"
#include "models/objective.hpp"

namespace vqood {

namespace {

Tensors inputs_like(Graph& graph, const Tensors& models) {
  Tensors inputs;
  for (const Tensor model : models) inputs.push_back(graph.input(model.shape(), model.dtype()));
  return inputs;
}

/// The features that serve as evidence.
Tensors evident(const Model& model, const Original& original) {
  return model.method->score ? Tensors() : original.features;
}

}  // namespace

struct ComparisonQueue::Comparison {
  Graph graph;
  Tensors kept;
  Original original;
  Tensor boxes;
  Reconstruction reconstruction;
  Tensor image;
  Discrepancy discrepancy;
  UncertaintyMap uncertainty;
  FeatureMoments in_region;
  Program program;

  Comparison(const Model& model, const DetectionProgram& source, Size largest_region,
             bool with_maps)
      : graph(source.graph.passes()),
        kept(inputs_like(graph, source.kept)),
        original{kept[0],
                 {kept.begin() + 1, kept.end()},
                 graph.input(source.inputs.frame.shape()),
                 graph.input(source.inputs.frame.shape())},
        boxes(bounded_boxes(original.region, largest_region)),
        reconstruction(model.autoencoder.value()(kept[0], Mode::frozen)),
        image(cast(reconstruction.image, DType::f32)),
        discrepancy(compare(model.detectors.front(), original, reconstruction.image)),
        uncertainty(model.method->autoencoder.value().uncertainty(original, reconstruction.image,
                                                                  discrepancy)),
        in_region(evident(model, original), original.region),
        program(model.detectors.front().parameters().device(), graph, outputs(with_maps)) {}

  [[nodiscard]] Tensors outputs(bool with_maps) const {
    Tensors all{boxes, discrepancy.perceptual, discrepancy.reconstruction};
    for (const LossTerm& term : reconstruction.terms) all.push_back(term.per_slice);
    all = joined(all, in_region.outputs());
    return with_maps ? joined(joined(all, {image}), uncertainty.parts) : all;
  }
};

ComparisonQueue::ComparisonQueue(const Model& model, const DetectionProgram& source, bool with_maps)
    : model_(&model), source_(&source), with_maps_(with_maps) {}

ComparisonQueue::~ComparisonQueue() = default;

void ComparisonQueue::start(const Case& scan, Maps& maps) {
  scan_ = &scan;
  maps_ = &maps;
  if (!with_maps_) return;
  maps.reconstruction.assign(model_->task.channels.size(),
                             std::vector<float>(scan.extent.voxels()));
}

void ComparisonQueue::make_room(std::span<const Box> boxes) {
  if (!grow_to_hold(boxes, largest_region_)) return;
  flush();
  comparison_.reset();
}

void ComparisonQueue::add(int slice, int slot, std::span<const float> region) {
  if (!comparison_) {
    comparison_ = std::make_unique<Comparison>(*model_, *source_, largest_region_, with_maps_);
  }
  Program& program = comparison_->program;
  const auto place = static_cast<int>(waiting_.size());
  for (std::size_t i = 0; i < source_->kept.size(); ++i) {
    program.copy_slice(comparison_->kept[i], place, source_->program.memory(source_->kept[i]),
                       slot);
  }
  const Batch& all = scan_->slices;
  program.write(comparison_->original.frame, slices_of(all.frame, all.slices, slice), place);
  program.write(comparison_->original.region, region, place);
  waiting_.push_back(slice);
  if (std::ssize(waiting_) == source_->shape().n) flush();
}

Comparisons ComparisonQueue::finish() {
  flush();
  return std::exchange(sums_, {});
}

void ComparisonQueue::flush() {
  if (waiting_.empty()) return;
  const auto count = static_cast<int>(waiting_.size());
  Program& program = comparison_->program;
  program.run();
  const auto sum = [&](Tensor per_slice) {
    const std::vector<float> values = program.read(per_slice);
    return std::accumulate(values.begin(), values.begin() + count, 0.0);
  };
  sums_.slices += count;
  sums_.perceptual += sum(comparison_->discrepancy.perceptual);
  sums_.reconstruction += sum(comparison_->discrepancy.reconstruction);
  for (const LossTerm& term : comparison_->reconstruction.terms) {
    sums_.latent_losses += sum(term.per_slice);
  }
  comparison_->in_region.add_to(sums_.in_region, program, count);
  if (with_maps_) draw_maps();
  waiting_.clear();
}

void ComparisonQueue::draw_maps() {
  const Program& program = comparison_->program;
  const Shape& shape = source_->shape();
  const MapCanvas canvas(*scan_);
  const std::vector<float> images = program.read(comparison_->image);
  for (int i = 0; i < std::ssize(waiting_); ++i) {
    for (int channel = 0; channel < std::ssize(maps_->reconstruction); ++channel) {
      canvas.copy(slices_of(images, shape.n, i).subspan(channel), shape.c, waiting_[i],
                  maps_->reconstruction[channel]);
    }
  }
  canvas.draw(comparison_->uncertainty, program, waiting_, maps_->uncertainty);
}

}  // namespace vqood
