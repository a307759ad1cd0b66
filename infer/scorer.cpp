#include "infer/scorer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/ops/losses.hpp"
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

  DetectionProgram(const Model& model, Shape shape, DType precision)
      : inputs(graph, shape, precision),
        detection(model.detector(inputs.image, Mode::frozen)),
        prediction(predict(detection.logits, inputs.frame)),
        kept(joined({inputs.image}, detection.features)),
        program(model.detector.parameters().device(), graph,
                joined(kept, {prediction.heatmap, prediction.classes, prediction.foreground})) {}
};

/// Reconstructs and compares the slices that have a region. They are gathered into full batches,
/// with the features that the detector has already found.
class ComparisonQueue {
 public:
  ComparisonQueue(const Model& model, const DetectionProgram& source)
      : source_(&source),
        kept_(inputs_like(source.kept)),
        original_{kept_[0],
                  {kept_.begin() + 1, kept_.end()},
                  graph_.input(source.inputs.frame.shape()),
                  graph_.input(source.inputs.frame.shape())},
        discrepancy_(compare(model.detector, original_, model.vqvae(kept_[0], Mode::frozen).image)),
        program_(model.detector.parameters().device(), graph_,
                 {discrepancy_.perceptual, discrepancy_.reconstruction}) {}

  /// `slot` is the slice's place in the detector's last batch.
  void add(int slot, std::span<const float> frame, std::span<const float> region) {
    for (std::size_t i = 0; i < kept_.size(); ++i) {
      program_.copy_slice(kept_[i], waiting_, source_->program.memory(source_->kept[i]), slot);
    }
    program_.write(original_.frame, frame, waiting_);
    program_.write(original_.region, region, waiting_);
    if (++waiting_ == kept_[0].shape().n) flush();
  }

  /// Sets the means over the slices added since the last call; false if there were none.
  bool finish(Scores& scores) {
    if (waiting_ > 0) flush();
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

  Tensors inputs_like(const Tensors& models) {
    Tensors inputs;
    for (const Tensor model : models) inputs.push_back(graph_.input(model.shape(), model.dtype()));
    return inputs;
  }

  void flush() {
    program_.run();
    const auto sum = [&](Tensor per_slice) {
      const std::vector<float> values = program_.read(per_slice);
      return std::accumulate(values.begin(), values.begin() + waiting_, 0.0);
    };
    totals_.perceptual += sum(discrepancy_.perceptual);
    totals_.reconstruction += sum(discrepancy_.reconstruction);
    totals_.slices += std::exchange(waiting_, 0);
  }

  const DetectionProgram* source_;
  Graph graph_;
  Tensors kept_;
  Original original_;
  Discrepancy discrepancy_;
  Program program_;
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
  Programs(const Model& model, Shape shape, DType precision)
      : task_(&model.task), detector_(model, shape, precision), queue_(model, detector_) {}

  [[nodiscard]] const Shape& shape() const { return detector_.inputs.input.shape(); }

  /// Nothing, if no slice has a region.
  std::optional<Scores> score(const Case& scan, bool whole_slices) {
    const Batch& all = scan.slices;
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
        const auto frame = slices_of(all.frame, all.slices, first + slot);
        const auto region = task_->kind == TaskKind::lesion
                                ? slices_of(all.gland, all.slices, first + slot)
                                : slices_of(foreground, shape().n, slot);
        if (whole_slices || any_set(region)) queue_.add(slot, frame, whole_slices ? frame : region);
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

Scorer::Scorer(const Model& model, DType precision) : model_(&model), precision_(precision) {}

Scorer::~Scorer() = default;

Scores Scorer::score(const Case& scan) {
  const Shape shape =
      efficient_batch(model_->detector.parameters().device(),
                      {1, scan.slices.height, scan.slices.width, scan.slices.channels});
  if (!programs_ || programs_->shape() != shape) {
    programs_.reset();
    programs_ = std::make_unique<Programs>(*model_, shape, precision_);
  }
  std::optional<Scores> scores = programs_->score(scan, false);
  if (!scores) scores = programs_->score(scan, true);
  require(std::isfinite(scores->prediction + scores->perceptual + scores->reconstruction),
          "Case {}: the networks gave a number that is not finite. Train the model again.",
          scan.info.id);
  return *scores;
}

}  // namespace vqood
