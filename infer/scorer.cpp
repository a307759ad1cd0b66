#include "infer/scorer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/ops/losses.hpp"
#include "engine/ops/region.hpp"
#include "infer/batch_inputs.hpp"
#include "infer/dice.hpp"
#include "models/objective.hpp"
#include "support/error.hpp"

namespace vqood {

namespace {

Tensors joined(Tensors first, const Tensors& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Runs the detector, which sees every slice.
struct DetectionProgram {
  Graph graph;
  BatchInputs inputs;
  Detection detection;
  Prediction prediction;
  /// The image, then its features.
  Tensors kept;
  Program program;

  DetectionProgram(const Model& model, Shape shape, const Compute& compute)
      : graph(compute.passes),
        inputs(graph, shape, compute.precision),
        detection(model.detector(inputs.image, Mode::frozen)),
        prediction(predict(detection.logits, inputs.frame)),
        kept(joined({inputs.image}, detection.features)),
        program(model.detector.parameters().device(), graph,
                joined(kept, {prediction.heatmap, prediction.classes, prediction.foreground})) {}
};

Tensors inputs_like(Graph& graph, const Tensors& models) {
  Tensors inputs;
  for (const Tensor model : models) inputs.push_back(graph.input(model.shape(), model.dtype()));
  return inputs;
}

/// Reconstructs slices and compares them, given the features that the detector has already found.
struct ComparisonProgram {
  Graph graph;
  Tensors kept;
  Original original;
  Tensor boxes;
  Discrepancy discrepancy;
  Program program;

  ComparisonProgram(const Model& model, const DetectionProgram& source, Size largest_region)
      : graph(source.graph.passes()),
        kept(inputs_like(graph, source.kept)),
        original{kept[0],
                 {kept.begin() + 1, kept.end()},
                 graph.input(source.inputs.frame.shape()),
                 graph.input(source.inputs.frame.shape())},
        boxes(bounded_boxes(original.region, largest_region)),
        discrepancy(compare(model.detector, original, model.vqvae(kept[0], Mode::frozen).image)),
        program(model.detector.parameters().device(), graph,
                {boxes, discrepancy.perceptual, discrepancy.reconstruction}) {}
};

/// Gathers the slices that have a region into full batches, and compares those.
class ComparisonQueue {
 public:
  ComparisonQueue(const Model& model, const DetectionProgram& source)
      : model_(&model), source_(&source) {}

  /// Comes before the slices with these boxes are added.
  void make_room(std::span<const Box> boxes) {
    if (!grow_to_hold(boxes, largest_region_)) return;
    flush();
    comparison_.reset();
  }

  /// `slot` is the slice's place in the detector's last batch.
  void add(int slot, std::span<const float> frame, std::span<const float> region) {
    if (!comparison_) comparison_.emplace(*model_, *source_, largest_region_);
    Program& program = comparison_->program;
    for (std::size_t i = 0; i < source_->kept.size(); ++i) {
      program.copy_slice(comparison_->kept[i], waiting_, source_->program.memory(source_->kept[i]),
                         slot);
    }
    program.write(comparison_->original.frame, frame, waiting_);
    program.write(comparison_->original.region, region, waiting_);
    if (++waiting_ == comparison_->boxes.shape().n) flush();
  }

  /// Sets the means over the slices added since the last call; false if there were none.
  bool finish(Scores& scores) {
    flush();
    const Totals totals = std::exchange(totals_, {});
    if (totals.slices == 0) return false;
    scores.perceptual = static_cast<float>(totals.perceptual / totals.slices);
    scores.reconstruction = static_cast<float>(totals.reconstruction / totals.slices);
    return true;
  }

 private:
  struct Totals {
    int slices = 0;
    double perceptual = 0;
    double reconstruction = 0;
  };

  void flush() {
    if (waiting_ == 0) return;
    comparison_->program.run();
    const auto sum = [&](Tensor per_slice) {
      const std::vector<float> values = comparison_->program.read(per_slice);
      return std::accumulate(values.begin(), values.begin() + waiting_, 0.0);
    };
    totals_.perceptual += sum(comparison_->discrepancy.perceptual);
    totals_.reconstruction += sum(comparison_->discrepancy.reconstruction);
    totals_.slices += std::exchange(waiting_, 0);
  }

  const Model* model_;
  const DetectionProgram* source_;
  Size largest_region_;
  std::optional<ComparisonProgram> comparison_;
  int waiting_ = 0;
  Totals totals_;
};

/// Unlike std::max, this passes a NaN on.
float greater(float a, float b) {
  return b > a || std::isnan(b) ? b : a;
}

}  // namespace

class Scorer::Programs {
 public:
  Programs(const Model& model, Shape shape, const Compute& compute)
      : task_(&model.task), detector_(model, shape, compute), queue_(model, detector_) {}

  [[nodiscard]] const Shape& shape() const { return detector_.inputs.input.shape(); }

  /// Nothing, if no slice has a region.
  std::optional<Scores> score(const Case& scan, bool whole_slices) {
    const Batch& all = scan.slices;
    const Size size{all.height, all.width};
    // Empty where the region is the detector's to find.
    const std::vector<float>& given_region = whole_slices ? all.frame : all.gland;
    // All at once, so that the comparison is not compiled again for each wider slice.
    queue_.make_room(given_region.empty() ? std::vector<Box>{{0, 0, all.height / 2, all.width / 2}}
                                          : boxes_around(given_region, size));

    Program& program = detector_.program;
    Scores scores{.found_nothing = whole_slices};
    Dice dice(task_->classes);
    for (int first = 0; first < all.slices; first += shape().n) {
      const int count = detector_.inputs.write(program, all, first);
      program.run();
      const std::vector<float> heatmap = program.read(detector_.prediction.heatmap);
      const auto heat = slices_of(heatmap, shape().n, 0, count);
      scores.prediction = std::accumulate(heat.begin(), heat.end(), scores.prediction, greater);
      dice.add(program.read<std::int32_t>(detector_.prediction.classes),
               slices_of(all.target, all.slices, first, count));

      const std::vector<float> foreground = program.read(detector_.prediction.foreground);
      for (int slot = 0; slot < count; ++slot) {
        const auto region = given_region.empty()
                                ? slices_of(foreground, shape().n, slot)
                                : slices_of(given_region, all.slices, first + slot);
        const std::vector<Box> box = boxes_around(region, size);
        if (box.front().height == 0) continue;
        queue_.make_room(box);
        queue_.add(slot, slices_of(all.frame, all.slices, first + slot), region);
      }
    }
    if (scan.has_target) scores.dice = static_cast<float>(dice.value());
    return queue_.finish(scores) ? std::optional(scores) : std::nullopt;
  }

 private:
  const Task* task_;
  DetectionProgram detector_;
  ComparisonQueue queue_;
};

Scorer::Scorer(const Model& model, Compute compute)
    : model_(&model), compute_(std::move(compute)) {}

Scorer::~Scorer() = default;

Scores Scorer::score(const Case& scan) {
  const Shape shape =
      efficient_batch(model_->detector.parameters().device(),
                      {1, scan.slices.height, scan.slices.width, scan.slices.channels});
  if (!programs_ || programs_->shape() != shape) {
    programs_.reset();
    programs_ = std::make_unique<Programs>(*model_, shape, compute_);
  }
  std::optional<Scores> scores = programs_->score(scan, false);
  if (!scores) scores = programs_->score(scan, true);
  require(std::isfinite(scores->prediction + scores->perceptual + scores->reconstruction),
          "Case {}: the networks gave a number that is not finite. Train the model again.",
          scan.info.id);
  return *scores;
}

}  // namespace vqood
