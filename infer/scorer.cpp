#include "infer/scorer.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "infer/comparison_queue.hpp"
#include "infer/dice.hpp"
#include "support/error.hpp"

namespace vqood {

namespace {

/// The slices [begin, end) between those that are all zero. A scan that is resampled to a fixed
/// number of slices often has a third of them.
std::pair<int, int> without_blank_ends(const Batch& all) {
  const auto is_blank = [&](int slice) {
    return std::ranges::all_of(slices_of(all.input, all.slices, slice), std::logical_not());
  };
  int begin = 0;
  int end = all.slices;
  while (begin < end && is_blank(begin)) ++begin;
  while (begin < end && is_blank(end - 1)) --end;
  return {begin, end};
}

}  // namespace

class Scorer::Programs {
 public:
  Programs(const Model& model, Shape shape, Compute compute)
      : classes_(model.task.classes),
        detector_(model.detector, shape, compute),
        queue_(model, detector_) {
    if (std::exchange(compute.precision, DType::f32) == DType::f32) return;
    exact_detector_.emplace(model.detector, Shape{1, shape.h, shape.w, shape.c}, compute);
  }

  [[nodiscard]] const Shape& shape() const { return detector_.shape(); }

  /// Nothing, if no slice has a region.
  std::optional<Scores> score(const Case& scan, bool whole_slices) {
    const Batch& all = scan.slices;
    // Empty where the region is the detector's to find.
    const std::vector<float>& given = whole_slices ? all.frame : all.gland;
    // All at once, so that the comparison is not compiled again for each wider slice.
    queue_.make_room(given.empty() ? std::vector<Box>{{0, 0, all.height / 2, all.width / 2}}
                                   : boxes_around(given, {all.height, all.width}));
    Findings findings{std::vector<float>(all.slices), Dice(classes_)};
    const auto [begin, end] = whole_slices ? std::pair(0, all.slices) : without_blank_ends(all);
    detect(all, begin, end, given, findings);
    for (const auto& [from, to] : {std::pair(0, begin), {end, all.slices}}) {
      if (!repeat_blank(scan, from, to, findings)) detect(all, from, to, given, findings);
    }
    const DistanceSums sums = queue_.take_sums();
    if (sums.slices == 0) return std::nullopt;
    const float peak = prediction(all, findings.peaks);
    require(std::isfinite(peak + sums.perceptual + sums.reconstruction + sums.compactness),
            "Case {}: the networks gave a number that is not finite. Train the model again.",
            scan.info.id);
    return Scores{
        .prediction = peak,
        .dice = scan.has_target ? std::optional<float>(findings.dice.value()) : std::nullopt,
        .perceptual = static_cast<float>(sums.perceptual / sums.slices),
        .reconstruction = static_cast<float>(sums.reconstruction / sums.slices),
        .found_nothing = whole_slices};
  }

 private:
  struct Findings {
    std::vector<float> peaks;  ///< Of each slice's heatmap.
    Dice dice;
  };

  struct BlankFindings {
    Extent extent;
    float peak = 0;
    std::vector<std::int32_t> classes;
  };

  /// Runs the detector on the slices [begin, end), and queues those that have a region.
  void detect(const Batch& all, int begin, int end, const std::vector<float>& given_region,
              Findings& findings) {
    for (int first = begin; first < end; first += shape().n) {
      const int count = std::min(shape().n, end - first);
      std::copy_n(detector_.run(all, first).begin(), count, &findings.peaks[first]);
      findings.dice.add(detector_.program.read<std::int32_t>(detector_.prediction.classes),
                        slices_of(all.target, all.slices, first, count));
      if (given_region.empty()) {
        const std::vector<float> found = detector_.program.read(detector_.prediction.foreground);
        enqueue(all, first, slices_of(found, shape().n, 0, count));
      } else {
        enqueue(all, first, slices_of(given_region, all.slices, first, count));
      }
    }
  }

  /// Gives the blank slices [begin, end) the findings of one, unless that has a region.
  bool repeat_blank(const Case& scan, int begin, int end, Findings& findings) {
    if (begin == end) return true;
    const Batch& all = scan.slices;
    const Extent slice{1, scan.extent.height, scan.extent.width};
    if (blank_.extent != slice) {
      blank_ = {slice, detector_.run(all, begin).front(),
                detector_.program.read<std::int32_t>(detector_.prediction.classes)};
      blank_.classes.resize(shape().slice_pixels());
    }
    if (all.gland.empty() && std::ranges::max(blank_.classes) > 0) return false;
    for (int i = begin; i < end; ++i) {
      findings.peaks[i] = blank_.peak;
      findings.dice.add(blank_.classes, slices_of(all.target, all.slices, i));
    }
    return true;
  }

  /// Those slices of the detector's last batch, which began at `first`, that have a region.
  void enqueue(const Batch& all, int first, std::span<const float> regions) {
    const std::vector<Box> boxes = boxes_around(regions, {all.height, all.width});
    queue_.make_room(boxes);
    const auto pixels = static_cast<std::size_t>(shape().slice_pixels());
    for (int slot = 0; slot < std::ssize(boxes); ++slot) {
      if (boxes[slot].height == 0) continue;
      queue_.add(slot, slices_of(all.frame, all.slices, first + slot),
                 regions.subspan(slot * pixels, pixels));
    }
  }

  /// The hottest slices are run again in fp32. Unlike the distances, which average rounding away, a
  /// single pixel's odds in bf16 can be a quarter off.
  float prediction(const Batch& all, std::vector<float> peaks) {
    constexpr int most_slices = 3;
    constexpr float odds_error = 0.25F;
    constexpr float tolerance = 0.05F;
    if (std::ranges::any_of(peaks, [](float peak) { return std::isnan(peak); })) return NAN;
    if (!exact_detector_) return std::ranges::max(peaks);
    float best = 0;
    for (int i = 0; i < most_slices; ++i) {
      const auto hottest = std::ranges::max_element(peaks);
      const float peak = std::exchange(*hottest, 0);
      const float at_most = peak * (1 + odds_error) / (1 + odds_error * peak);
      if (at_most <= best * (1 + tolerance)) break;
      const auto slice = static_cast<int>(hottest - peaks.begin());
      best = std::max(exact_detector_->run(all, slice).front(), best);
    }
    return best;
  }

  int classes_;
  DetectionProgram detector_;
  ComparisonQueue queue_;
  std::optional<DetectionProgram> exact_detector_;
  BlankFindings blank_;
};

Scorer::Scorer(const Model& model, Compute compute)
    : model_(&model), compute_(std::move(compute)) {}

Scorer::~Scorer() = default;

Scores Scorer::score(const Case& scan) {
  const Shape shape =
      efficient_batch(model_->detector.parameters().device(),
                      {1, scan.slices.height, scan.slices.width, scan.slices.channels});
  // Put back only after a success: a failure may leave slices waiting in them.
  std::unique_ptr<Programs> programs = std::move(programs_);
  if (!programs || programs->shape() != shape) {
    programs.reset();
    programs = std::make_unique<Programs>(*model_, shape, compute_);
  }
  std::optional<Scores> scores = programs->score(scan, false);
  if (!scores) scores = programs->score(scan, true);
  programs_ = std::move(programs);
  return scores.value();
}

}  // namespace vqood
