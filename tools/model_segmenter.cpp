#include "tools/model_segmenter.hpp"

#include <memory>
#include <utility>

#include "data/case.hpp"
#include "infer/scorer.hpp"
#include "infer/verdict/judge.hpp"
#include "support/error.hpp"

namespace vqood {

namespace {

/// A segmenter from so few patients fails often, and its verdict does not notice.
constexpr std::size_t least_calibration_cases = 3;

struct ModelSegmenter {
  Model model;
  Scorer scorer;
  Judge judge;

  ModelSegmenter(Model loaded, const Compute& compute)
      : model(std::move(loaded)), scorer(model, compute), judge(model.calibration) {}

  Segmenter::Result segment(const CaseRecord& record) {
    const Case scan = make_case(record, model.task);
    Findings findings = scorer.score(scan);
    const ScoreRow row = judge(scan, findings);
    Segmenter::Result result{std::move(findings.maps.heatmap)};
    if (!row.verdict) {
      result.doubt = "The segmenter is not calibrated, so nothing vouches for the gland's mask.";
    } else if (!row.verdict->in_distribution) {
      result.doubt = "The scan is out of the segmenter's distribution. " + row.reason;
    } else if (model.calibration.value().scores.size() < least_calibration_cases) {
      result.doubt = "The segmenter was calibrated on too few cases to vouch for the gland's mask.";
    }
    return result;
  }
};

}  // namespace

Segmenter open_segmenter(const std::filesystem::path& path, const Compute& compute) {
  const auto segmenter =
      std::make_shared<ModelSegmenter>(load_model(path, *compute.device), compute);
  const Task& task = segmenter->model.task;
  require(task.kind == TaskKind::segmentation && task.target == "gland",
          "{}: this model finds '{}', not the gland. Train a segmenter with --target gland.",
          path.string(), task.target);
  require(
      task.in_plane_spacing || task.extent,
      "{}: it records neither the spacing nor the size of its training cases, so a study cannot "
      "be shown to it at the right scale. Train it again, on a cohort that states `spacing`.",
      path.string());
  const auto segment = [segmenter](const CaseRecord& record) { return segmenter->segment(record); };
  return {preparation_for(task, path.string()), task.in_plane_spacing.has_value(), segment};
}

}  // namespace vqood
