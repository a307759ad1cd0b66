// Whole training steps, as the engine compiles them, on the emulated kernels.

#include <doctest/doctest.h>

#include <algorithm>
#include <map>
#include <set>
#include <variant>

#include "engine/cpu/cpu_device.hpp"
#include "engine/ops/losses.hpp"
#include "engine/optimizer.hpp"
#include "kernels/operands.hpp"
#include "tests/cuda/emulator/emulated_device.hpp"
#include "tests/engine/fixtures.hpp"
#include "train/reconstruction_graph.hpp"

namespace vqood::emulator {
namespace {

struct Sequence final : Executable {
  void run() override {
    for (const auto& part : parts) part->run();
  }
  std::vector<double> profile() override { return {}; }

  std::vector<std::unique_ptr<Executable>> parts;
};

/// The emulator, with the CPU in cuDNN's place.
class EmulatedBackEnd final : public Device {
 public:
  [[nodiscard]] std::string description() const override { return gpu_.description(); }
  [[nodiscard]] bool supports_bf16() const override { return false; }
  [[nodiscard]] std::size_t efficient_batch_pixels() const override { return 1; }
  Buffer allocate(std::size_t bytes) override { return gpu_.allocate(bytes); }
  void copy(void* to, const void* from, std::size_t bytes) override { gpu_.copy(to, from, bytes); }

  std::unique_ptr<Executable> prepare(std::span<const kernels::Call> calls) override {
    auto sequence = std::make_unique<Sequence>();
    for (const kernels::Call& call : calls) {
      const bool is_convolution = std::holds_alternative<kernels::Conv>(call) ||
                                  std::holds_alternative<kernels::ConvTranspose>(call) ||
                                  std::holds_alternative<kernels::ConvWeightGrad>(call);
      if (!is_convolution) emulated.insert(kernels::name_of(call));
      sequence->parts.push_back((is_convolution ? *cpu_ : gpu_).prepare({&call, 1}));
    }
    return sequence;
  }

  std::set<std::string_view> emulated;

 private:
  EmulatedDevice gpu_{Order::shuffled, kernels::cuda::SearchKernel::plain, 1};
  std::unique_ptr<Device> cpu_ = open_cpu_device(1);
};

constexpr Shape images{2, 64, 80, 2};
constexpr Size region{7, 9};

Batch example_batch() {
  Random random{1};
  Batch batch{images.n,
              images.h,
              images.w,
              images.c,
              normal_values(images.size(), random),
              std::vector<float>(images.pixels(), 1),
              std::vector<float>(images.pixels()),
              std::vector<std::int32_t>(images.pixels())};
  for (int slice = 0; slice < images.n; ++slice) {
    for (int row = 0; row < region.height; ++row) {
      const int start = (slice * images.h + 5 + 30 * slice + row) * images.w + 41 - 17 * slice;
      std::fill_n(&batch.gland[start], region.width, 1);
      std::fill_n(&batch.target[start], row, 1);
    }
  }
  return batch;
}

/// The loss and each gradient, and all parameters after the update.
using Outcome = std::map<std::string, std::vector<float>>;

Outcome step(Parameters& parameters, const BatchInputs& inputs, Tensor loss,
             const Tensors& outputs) {
  Optimizer optimizer(parameters, 1e-4F);
  Program program = optimizer.compile(loss, outputs);
  inputs.write(program, example_batch());
  program.run();
  Outcome outcome{{"loss", program.read(loss)}};
  for (const auto& [name, gradient] : optimizer.gradients()) outcome[name] = gradient.values;
  optimizer.step(1e-3);
  std::vector<float>& updated = outcome["updated"];
  for (const auto& [name, tensor] : parameters.save()) {
    updated.insert(updated.end(), tensor.values.begin(), tensor.values.end());
  }
  return outcome;
}

Detector tiny_detector(Device& device) {
  Detector detector(device, {images.c, 1, 4});
  detector.parameters().initialize(2);
  return detector;
}

Outcome detector_step(Device& device) {
  Detector detector = tiny_detector(device);
  Graph graph(Passes{});
  const BatchInputs inputs(graph, images, DType::f32);
  const Tensor logits = detector(inputs.image, Mode::training).logits;
  const Tensor loss = segmentation_loss(segmentation_sums(logits, inputs.target));
  return step(detector.parameters(), inputs, loss, {loss});
}

Outcome vqvae_step(Device& device) {
  const Detector detector = tiny_detector(device);
  Autoencoder vqvae(device, {images.c, 8, 12, 8});
  vqvae.parameters().initialize(3);
  const ReconstructionGraph graph(vqvae, Mode::training, detector,
                                  {.slice = images, .weights = {.commitment = 20}}, Region::gland,
                                  region, images.n);
  return step(vqvae.parameters(), graph.inputs, graph.loss(), graph.outputs());
}

TEST_CASE("a training step of each stage agrees with the CPU") {
  EmulatedBackEnd device;
  for (const auto stage : {detector_step, vqvae_step}) {
    const Outcome actual = stage(device);
    for (const auto& expected : stage(*open_cpu_device(1))) {
      const std::string& name = expected.first;
      CHECK_MESSAGE(relative_error(actual.at(name), expected.second) < 1e-4, name);
    }
  }
  for (const std::string_view name :
       {"swap_outer_axes", "conv_lookup", "conv_lookup_grad", "bounding_boxes", "crop",
        "batch_statistics", "code_losses_grad", "feature_distance_grad", "adam"}) {
    CHECK_MESSAGE(device.emulated.contains(name), name);
  }
}

}  // namespace
}  // namespace vqood::emulator
