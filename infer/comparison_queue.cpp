#include "infer/comparison_queue.hpp"

#include <numeric>
#include <utility>

#include "models/objective.hpp"

namespace vqood {

namespace {

Tensors inputs_like(Graph& graph, const Tensors& models) {
  Tensors inputs;
  for (const Tensor model : models) inputs.push_back(graph.input(model.shape(), model.dtype()));
  return inputs;
}

}  // namespace

struct ComparisonQueue::Comparison {
  Graph graph;
  Tensors kept;
  Original original;
  Tensor boxes;
  Reconstruction reconstruction;
  Discrepancy discrepancy;
  Tensor compactness;
  Program program;

  Comparison(const Model& model, const DetectionProgram& source, Size largest_region)
      : graph(source.graph.passes()),
        kept(inputs_like(graph, source.kept)),
        original{kept[0],
                 {kept.begin() + 1, kept.end()},
                 graph.input(source.inputs.frame.shape()),
                 graph.input(source.inputs.frame.shape())},
        boxes(bounded_boxes(original.region, largest_region)),
        reconstruction(model.vqvae(kept[0], Mode::frozen)),
        discrepancy(compare(model.detector, original, reconstruction.image)),
        compactness(reconstruction.levels[0].compactness + reconstruction.levels[1].compactness),
        program(model.detector.parameters().device(), graph,
                {boxes, discrepancy.perceptual, discrepancy.reconstruction, compactness}) {}
};

ComparisonQueue::ComparisonQueue(const Model& model, const DetectionProgram& source)
    : model_(&model), source_(&source) {}

ComparisonQueue::~ComparisonQueue() = default;

void ComparisonQueue::make_room(std::span<const Box> boxes) {
  if (!grow_to_hold(boxes, largest_region_)) return;
  flush();
  comparison_.reset();
}

void ComparisonQueue::add(int slot, std::span<const float> frame, std::span<const float> region) {
  if (!comparison_) comparison_ = std::make_unique<Comparison>(*model_, *source_, largest_region_);
  Program& program = comparison_->program;
  for (std::size_t i = 0; i < source_->kept.size(); ++i) {
    program.copy_slice(comparison_->kept[i], waiting_, source_->program.memory(source_->kept[i]),
                       slot);
  }
  program.write(comparison_->original.frame, frame, waiting_);
  program.write(comparison_->original.region, region, waiting_);
  if (++waiting_ == source_->shape().n) flush();
}

DistanceSums ComparisonQueue::take_sums() {
  flush();
  return std::exchange(sums_, {});
}

void ComparisonQueue::flush() {
  if (waiting_ == 0) return;
  comparison_->program.run();
  const auto sum = [&](Tensor per_slice) {
    const std::vector<float> values = comparison_->program.read(per_slice);
    return std::accumulate(values.begin(), values.begin() + waiting_, 0.0);
  };
  sums_.perceptual += sum(comparison_->discrepancy.perceptual);
  sums_.reconstruction += sum(comparison_->discrepancy.reconstruction);
  sums_.compactness += sum(comparison_->compactness);
  sums_.slices += std::exchange(waiting_, 0);
}

}  // namespace vqood
