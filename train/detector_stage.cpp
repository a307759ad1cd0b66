#include "train/detector_stage.hpp"

#include <cmath>
#include <map>
#include <numbers>

#include "engine/ops/losses.hpp"
#include "engine/optimizer.hpp"
#include "infer/batch_inputs.hpp"
#include "infer/dice.hpp"
#include "train/detector_review.hpp"
#include "train/sampling.hpp"

namespace vqood {

namespace {

class DetectorStage final : public Stage {
 public:
  DetectorStage(Detector& detector, const StageSetting& setting, Split split)
      : detector_(&detector),
        setting_(setting),
        schedule_(setting.recipe.detector),
        split_(std::move(split)),
        optimizer_(detector.parameters(), schedule_.weight_decay),
        graph_(setting.compute.passes),
        inputs_(graph_, setting.batch_of(schedule_.batch), setting.compute.precision),
        loss_(segmentation_loss(
            segmentation_sums(detector(inputs_.image, Mode::training).logits, inputs_.target))),
        program_(optimizer_.compile(loss_, {loss_})) {}

  [[nodiscard]] std::string name() const override { return "detector"; }
  [[nodiscard]] int epochs() const override { return schedule_.epochs; }
  Parameters& parameters() override { return detector_->parameters(); }

  [[nodiscard]] Pass pass(int epoch) const override {
    Random random{setting_.seed, 'd', static_cast<std::uint64_t>(epoch)};
    const std::size_t count = in_whole_batches(
        std::min(split_.training.size(), setting_.epoch_slices()), schedule_.batch);
    return {draw_balanced(split_.training, count, random), schedule_.batch, random.engine()()};
  }

  /// Half a cosine, after a short warm-up.
  [[nodiscard]] double rate(int /*epoch*/, double progress) const override {
    const double warm_up = std::min(1.0, 0.1 + progress / 0.03);
    return schedule_.rate * warm_up * (1 + std::cos(std::numbers::pi * progress)) / 2;
  }

  Metrics step(const Batch& batch, double rate) override {
    inputs_.write(program_, batch);
    program_.run();
    optimizer_.step(rate);
    return {{"loss", program_.read(loss_).front()}};
  }

  Metrics validate(Loader& loader) override {
    std::vector<float> loss_sums;
    std::map<int, Dice> by_case;
    review_slices(
        *detector_, setting_, loader, thin_out(split_.validation, setting_.epoch_slices()),
        [&](const SliceReview& review) {
          loss_sums.resize(review.loss_sums.size());
          std::ranges::transform(loss_sums, review.loss_sums, loss_sums.begin(), std::plus());
          by_case.try_emplace(review.slice.case_index, setting_.task.classes)
              .first->second.add(review.predicted, review.truth);
        });
    Metrics metrics{{"loss", detector_loss(loss_sums)}};
    // Cases with nothing to find would flatter the mean.
    std::erase_if(by_case, [](const auto& entry) { return !entry.second.truth_has_foreground(); });
    if (by_case.empty()) return metrics;
    double sum = 0;
    for (const auto& [index, dice] : by_case) sum += dice.value();
    metrics.push_back({"dice", sum / static_cast<double>(by_case.size())});
    return metrics;
  }

  void expose(State& state) override { state.keep("adam", optimizer_); }

 private:
  Detector* detector_;
  StageSetting setting_;
  Schedule schedule_;
  Split split_;
  Optimizer optimizer_;
  Graph graph_;
  BatchInputs inputs_;
  Tensor loss_;
  Program program_;
};

}  // namespace

std::unique_ptr<Stage> make_detector_stage(Detector& detector, const StageSetting& setting,
                                           Split split) {
  return std::make_unique<DetectorStage>(detector, setting, std::move(split));
}

}  // namespace vqood
