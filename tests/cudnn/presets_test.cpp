// The real programs of every preset, compiled for an H100 that is only described.

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "engine/cuda/convolution.hpp"
#include "engine/cuda/cuda_device.hpp"
#include "engine/device_failure.hpp"
#include "infer/scorer.hpp"
#include "methods/registry.hpp"
#include "tests/cudnn/described_h100.hpp"
#include "tests/data/cohorts.hpp"
#include "train/reconstruction_stage.hpp"
#include "train/segmentation_stage.hpp"

namespace vqood::testing {
namespace {

/// Of the card's 79.2 GiB, the driver and the libraries take some.
constexpr std::size_t h100_bytes = std::size_t{76} << 30U;

struct Idle final : Executable {
  void run() override {}
  std::vector<double> profile() override { return {}; }

  std::vector<Buffer> buffers;
};

/// Planning takes milliseconds, and most convolutions recur.
std::size_t planned_workspace(const kernels::Call& call, const gpu::Convolution& conv) {
  static std::map<std::string, std::size_t> known;
  const std::string text = conv.text();
  if (!known.contains(text)) known[text] = workspace_on_h100({&call, 1});
  return known[text];
}

/// Plans and allocates as the back end would, and computes nothing: every result reads as 0.
class PlanningDevice final : public Device {
 public:
  explicit PlanningDevice(std::size_t capacity) : capacity_(capacity) {}

  [[nodiscard]] std::string description() const override { return "A described H100"; }
  [[nodiscard]] bool supports_bf16() const override { return true; }
  [[nodiscard]] std::size_t efficient_batch_pixels() const override { return gpu_batch_pixels; }

  /// Addresses only.
  Buffer allocate(std::size_t bytes) override {
    bytes = std::max<std::size_t>(bytes, 1);
    if (held_ + bytes > capacity_) throw OutOfDeviceMemory(held_ + bytes, capacity_);
    void* data = ::mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(data != MAP_FAILED);
    sizes_[static_cast<std::byte*>(data)] = bytes;
    peak_ = std::max(peak_, held_ += bytes);
    return {static_cast<std::byte*>(data), [this, bytes](std::byte* start) {
              ::munmap(start, bytes);
              sizes_.erase(start);
              held_ -= bytes;
            }};
  }

  void copy(void* to, const void* /*from*/, std::size_t bytes) override {
    const auto below = sizes_.lower_bound(static_cast<std::byte*>(to));
    const bool to_device = below != sizes_.end() && to < below->first + below->second;
    if (!to_device) std::memset(to, 0, bytes);
  }

  std::unique_ptr<Executable> prepare(std::span<const kernels::Call> calls) override {
    auto executable = std::make_unique<Idle>();
    std::size_t most = 0;
    for (const kernels::Call& call : calls) {
      const auto conv = gpu::Convolution::of(call);
      const std::size_t workspace =
          conv ? planned_workspace(call, *conv) : workspace_on_h100({&call, 1});
      most = std::max(most, workspace);
      if (!conv) continue;
      ++convolutions_;
      // The tuner's own operands, which it frees at once.
      allocate(workspace + conv->x.bytes() + conv->weight.bytes() + conv->y.bytes() +
               conv->epilogue.addend.bytes());
      if (conv->constant_weight && conv->real() == DType::bf16) {
        executable->buffers.push_back(allocate(conv->weight.bytes() / 2));
      }
    }
    executable->buffers.push_back(allocate(most));
    return executable;
  }

  /// The most that was held while `work` ran, which must compile something.
  std::size_t peak_of(const std::function<void()>& work) {
    peak_ = 0;
    convolutions_ = 0;
    work();
    CHECK(convolutions_ > 20);
    return peak_;
  }

 private:
  std::map<std::byte*, std::size_t, std::greater<>> sizes_;
  std::size_t capacity_;
  std::size_t held_ = 0;
  std::size_t peak_ = 0;
  int convolutions_ = 0;
};

struct Peaks {
  std::size_t detector;
  std::size_t autoencoder;
  std::size_t scoring;
};

/// A step and a validation of each stage, and the scoring of a case.
Peaks compile_all(const Method& method, const Task& task, const Recipe& recipe, DType precision,
                  int side, Size region, std::size_t capacity) {
  const test::CohortFile file({test::small_case("a")});
  const Cohort cohort(file.path());
  const auto device = std::make_shared<PlanningDevice>(capacity);
  const Shape slice{1, side, side, task.input_channels()};
  const LossWeights weights = method.weights(slice.slice_pixels());
  const StageSetting setting{task, recipe, slice, {device, precision}, 0, weights};
  Model model = make_model(method, recipe, task, *device);
  Detector& detector = model.detectors.front();
  Loader loader(cohort, task, side, side, 1);
  const std::vector<SliceRef> one{{.slice = 1, .has_target = true}};
  const auto work_through = [&](Stage& stage, const Schedule& schedule) {
    stage.step(blank_batch(task, schedule.batch, side, side), schedule.rate);
    stage.validate(loader);
  };
  const Region kind = task.kind == TaskKind::lesion ? Region::gland : Region::predicted_foreground;
  Case scan{.slices = blank_batch(task, 1, side, side)};
  std::ranges::fill(scan.slices.frame, 1);
  const auto segment = [&] {
    work_through(*make_segmentation_stage(detector, method.detectors.front(), setting, {one, one}),
                 recipe.detector);
  };
  const auto reconstruct = [&] {
    work_through(*make_reconstruction_stage(model.autoencoder.value(), method.autoencoder.value(),
                                            detector, setting, {{one, one}, kind, region}),
                 recipe.autoencoder);
  };
  return {device->peak_of(segment), model.autoencoder ? device->peak_of(reconstruct) : 0,
          device->peak_of([&] { Scorer(model, setting.compute).score(scan); })};
}

void check_preset(const Method& method, const std::string& preset, DType precision,
                  const Task& task, int side) {
  // An odd region makes odd windows, and the whole slice takes the most memory.
  const Size region = task.classes == 2 ? Size{side / 3 + 1, side / 4 + 3} : Size{side, side};
  const std::string name =
      fmt::format("{} {} in {}, {}x{}x{}, {} classes, region {}x{}", method.name, preset,
                  precision == DType::bf16 ? "bf16" : "fp32", side, side, task.input_channels(),
                  task.classes, region.height, region.width);
  INFO(name);
  const auto [detector, autoencoder, scoring] =
      compile_all(method, task, method.presets.at(preset), precision, side, region, h100_bytes);
  if (preset != "paper" || side != 240) return;
  fmt::print("{}: detector {} MiB, autoencoder {} MiB, scoring {} MiB\n", name, detector >> 20U,
             autoencoder >> 20U, scoring >> 20U);
}

}  // namespace

TEST_CASE("every preset has plans for all its convolutions on an H100, and fits in its memory") {
  const Task tasks[] = {{TaskKind::lesion, {"t2w", "adc", "t2w"}, "lesion"},
                        {TaskKind::lesion, {"t2w"}, "lesion"},
                        {TaskKind::segmentation, {"t2w"}, "gland"},
                        {TaskKind::segmentation, {"t2w"}, "lesion", 4}};
  const Method& method = all_methods().front();
  for (const auto& [preset, recipe] : method.presets) {
    for (const DType precision : {DType::f32, DType::bf16}) {
      for (const Task& task : tasks) {
        for (const int side : {240, 128}) check_preset(method, preset, precision, task, side);
      }
    }
  }
}

TEST_CASE("so has every other method") {
  for (const Method& method : std::span(all_methods()).subspan(1)) {
    check_preset(method, "paper", DType::bf16, {TaskKind::lesion, {"t2w", "adc", "t2w"}, "lesion"},
                 240);
    check_preset(method, "small", DType::bf16, {TaskKind::segmentation, {"t2w"}, "lesion", 4}, 128);
  }
}

TEST_CASE("the batch that is advised when memory runs out does fit") {
  struct Shortage {
    DType precision;
    int batch;
    std::size_t gib;
  };
  for (const auto [precision, batch, gib] : {Shortage{DType::bf16, 32, 2},
                                             {DType::bf16, 32, 3},
                                             {DType::f32, 32, 4},
                                             {DType::f32, 32, 6},
                                             {DType::bf16, 256, 11},
                                             {DType::f32, 512, 76}}) {
    const auto compile_for = [&](int slices) {
      const Method& method = all_methods().front();
      Recipe recipe = method.presets.at("paper");
      recipe.detector.batch = recipe.autoencoder.batch = slices;
      compile_all(method, {TaskKind::segmentation, {"t2w"}, "gland"}, recipe, precision, 240,
                  {240, 240}, gib << 30U);
    };
    int advised = 0;
    try {
      compile_for(batch);
    } catch (const OutOfDeviceMemory& error) {
      advised = error.fitting_batch(batch);
    }
    INFO(gib, " GiB, from ", batch, " to ", advised);
    REQUIRE(advised > 0);
    CHECK_NOTHROW(compile_for(advised));
  }
}

}  // namespace vqood::testing
