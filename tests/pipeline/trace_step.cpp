// Writes down some training steps of a model, for the PyTorch twin to be compared with.

#include <fmt/format.h>

#include "data/case.hpp"
#include "engine/compute.hpp"
#include "engine/ops/losses.hpp"
#include "engine/ops/region.hpp"
#include "engine/optimizer.hpp"
#include "infer/model.hpp"
#include "models/safetensors.hpp"
#include "support/program.hpp"
#include "train/reconstruction_graph.hpp"

namespace {

using namespace vqood;

constexpr int steps = 3;
constexpr float commitment = 12;
constexpr double rate = 5e-4;
constexpr float weight_decay = 3e-4F;

struct Options {
  std::filesystem::path model;
  std::filesystem::path cohort;
  std::filesystem::path out;
  std::string id;
  int first = 0;
  int slices = 2;
  ComputeOptions compute;
};

class Trace {
 public:
  Trace(const Batch& batch, int first) : batch_(&batch), first_(first) {}

  /// The named tensors of the first step, the gradients of each, and the parameters after the last.
  void record(Parameters& parameters, const BatchInputs& inputs, Tensor loss,
              const std::map<std::string, Tensor>& named) {
    Tensors outputs;
    for (const auto& [name, tensor] : named) outputs.push_back(tensor);
    Optimizer optimizer(parameters, weight_decay);
    Program program = optimizer.compile(loss, outputs);
    inputs.write(program, *batch_, first_);
    for (int step = 0; step < steps; ++step) {
      program.run();
      optimizer.step(rate);
      add(fmt::format("gradient{}.", step), optimizer.gradients());
      add(fmt::format("after{}.", step), parameters.save());
      if (step > 0) continue;
      for (const auto& [name, tensor] : named) content_.tensors[name] = read(program, tensor);
    }
  }

  [[nodiscard]] const TensorFile& content() const { return content_; }

 private:
  static HostTensor read(const Program& program, Tensor tensor) {
    const auto [n, h, w, c] = tensor.shape();
    if (tensor.dtype() == DType::f32) return {{n, h, w, c}, program.read(tensor)};
    const std::vector<std::int32_t> values = program.read<std::int32_t>(tensor);
    return {{n, h, w, c}, {values.begin(), values.end()}};
  }

  void add(const std::string& prefix, const StateDict& state) {
    for (const auto& [name, tensor] : state) content_.tensors[prefix + name] = tensor;
  }

  const Batch* batch_;
  int first_;
  TensorFile content_{{}, {{"commitment_weight", std::to_string(commitment)}}};
};

void run(const Options& options) {
  const Compute compute = open_compute(options.compute);
  Model model = load_model(options.model, *compute.device);
  const Batch batch = read_case(Cohort(options.cohort), options.id, model.task).slices;
  const StageSetting setting{.task = model.task,
                             .slice = {1, batch.height, batch.width, batch.channels},
                             .weights = {.commitment = commitment}};
  Detector& detector = model.detectors.front();
  Autoencoder& autoencoder = model.autoencoder.value();
  Trace trace(batch, options.first);

  // The VQ-VAE2 first, while the detector is still as it was saved.
  const Region region =
      model.task.kind == TaskKind::lesion ? Region::gland : Region::predicted_foreground;
  Size largest_region{batch.height, batch.width};
  if (region == Region::gland) {
    largest_region = {};
    grow_to_hold(boxes_around(batch.gland, {batch.height, batch.width}), largest_region);
  }
  ReconstructionGraph vqvae(autoencoder, Mode::training, detector, setting, region, largest_region,
                            options.slices);
  std::map<std::string, Tensor> named{{"boxes", vqvae.boxes},
                                      {"image", vqvae.reconstruction.image},
                                      {"top", vqvae.reconstruction.levels[0].indices},
                                      {"bottom", vqvae.reconstruction.levels[1].indices}};
  for (const LossTerm& term : vqvae.terms) named.emplace(term.name, term.per_slice);
  trace.record(autoencoder.parameters(), vqvae.inputs, vqvae.loss(), named);

  Graph graph;
  const BatchInputs inputs(graph, setting.batch_of(options.slices), DType::f32);
  const Tensor logits = detector(inputs.image, Mode::training).logits;
  const Tensor loss = segmentation_loss(segmentation_sums(logits, inputs.target));
  trace.record(detector.parameters(), inputs, loss, {{"logits", logits}, {"detector_loss", loss}});

  PendingFile file(options.out);
  write_safetensors(trace.content(), file);
  file.commit();
}

}  // namespace

int main(int argc, char** argv) {
  Options options;
  CLI::App app("Traces training steps in fp32.", "trace_step");
  app.add_option("MODEL", options.model)->required();
  app.add_option("COHORT", options.cohort)->required();
  app.add_option("CASE", options.id)->required();
  app.add_option("OUT", options.out)->required();
  app.add_option("--first", options.first);
  app.add_option("--slices", options.slices);
  options.compute.add_to(app);
  return run_program(app, argc, argv, [&] {
    run(options);
    return true;
  });
}
