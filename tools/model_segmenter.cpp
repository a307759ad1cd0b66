#include "tools/model_segmenter.hpp"

#include <memory>

#include "data/case.hpp"
#include "infer/detection_program.hpp"
#include "infer/model.hpp"
#include "support/error.hpp"

namespace vqood {

Segmenter open_segmenter(const std::filesystem::path& path, const Compute& compute) {
  const auto model = std::make_shared<const Model>(load_model(path, *compute.device));
  const Task& task = model->task;
  require(task.kind == TaskKind::segmentation && task.target == "gland",
          "{}: this model finds '{}', not the gland. Train a segmenter with --target gland.",
          path.string(), task.target);
  require(
      task.in_plane_spacing || task.extent,
      "{}: it records neither the spacing nor the size of its training cases, so a study cannot "
      "be shown to it at the right scale. Train it again, on a cohort that states `spacing`.",
      path.string());
  const auto segment = [compute, model](const CaseRecord& record) {
    const Batch slices = make_case(record, model->task).slices;
    DetectionProgram detector(model->detector, {1, slices.height, slices.width, slices.channels},
                              compute);
    Segmenter::Result result{.doubt = "The segmenter is not calibrated."};
    for (int slice = 0; slice < slices.slices; ++slice) {
      detector.run(slices, slice);
      const std::vector<float> heatmap = detector.program.read(detector.prediction.heatmap);
      for (std::ptrdiff_t row = 0; row < record.extent.height; ++row) {
        const auto first = heatmap.begin() + row * slices.width;
        result.probability.insert(result.probability.end(), first, first + record.extent.width);
      }
    }
    return result;
  };
  return {preparation_for(task, path.string()), task.in_plane_spacing.has_value(), segment};
}

}  // namespace vqood
