#include "infer/detection_program.hpp"

#include <Eigen/Core>

namespace vqood {

DetectionProgram::DetectionProgram(const Detector& detector, Shape shape, const Compute& compute)
    : graph(compute.passes),
      inputs(graph, shape, compute.precision),
      detection(detector(inputs.image, Mode::frozen)),
      prediction(predict(detection.logits, inputs.frame)),
      kept(joined({inputs.image}, detection.features)),
      program(detector.parameters().device(), graph,
              joined(kept, {prediction.heatmap, prediction.classes, prediction.foreground})) {}

std::vector<SliceDetection> DetectionProgram::run(const Batch& batch, int first) {
  std::vector<SliceDetection> detections(inputs.write(program, batch, first));
  program.run();
  const std::vector<float> heatmaps = program.read(prediction.heatmap);
  const std::vector<std::int32_t> all_classes = program.read<std::int32_t>(prediction.classes);
  for (int slot = 0; slot < std::ssize(detections); ++slot) {
    const std::span<const float> heat = slices_of(heatmaps, shape().n, slot);
    const std::span<const std::int32_t> classes = slices_of(all_classes, shape().n, slot);
    detections[slot] = {
        {heat.begin(), heat.end()},
        {classes.begin(), classes.end()},
        Eigen::ArrayXf::Map(heat.data(), std::ssize(heat)).maxCoeff<Eigen::PropagateNaN>()};
  }
  return detections;
}

}  // namespace vqood
