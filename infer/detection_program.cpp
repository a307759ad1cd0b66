#include "infer/detection_program.hpp"

#include <Eigen/Core>

namespace vqood {

namespace {

Tensors joined(Tensors first, const Tensors& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

DetectionProgram::DetectionProgram(const Detector& detector, Shape shape, const Compute& compute)
    : graph(compute.passes),
      inputs(graph, shape, compute.precision),
      detection(detector(inputs.image, Mode::frozen)),
      prediction(predict(detection.logits, inputs.frame)),
      kept(joined({inputs.image}, detection.features)),
      program(detector.parameters().device(), graph,
              joined(kept, {prediction.heatmap, prediction.classes, prediction.foreground})) {}

std::vector<float> DetectionProgram::run(const Batch& batch, int first) {
  std::vector<float> peaks(inputs.write(program, batch, first));
  program.run();
  const std::vector<float> heatmap = program.read(prediction.heatmap);
  for (int slot = 0; slot < std::ssize(peaks); ++slot) {
    const std::span<const float> heat = slices_of(heatmap, shape().n, slot);
    peaks[slot] =
        Eigen::ArrayXf::Map(heat.data(), std::ssize(heat)).maxCoeff<Eigen::PropagateNaN>();
  }
  return peaks;
}

}  // namespace vqood
