#include <algorithm>
#include <cstdlib>
#include <optional>

#include "engine/device_failure.hpp"
#include "support/program.hpp"
#include "train/training.hpp"

namespace {

using namespace vqood;

/// Unlike CLI::Range, it refuses NaN.
std::string from_zero_to_a_million(const std::string& text) {
  const double number = std::strtod(text.c_str(), nullptr);
  return number >= 0 && number <= 1e6 ? "" : "must be from 0 to 1e6";
}

/// The preset, and the flags that override parts of it.
struct RecipeFlags {
  std::string preset = "paper";
  std::optional<int> detector_epochs;
  std::optional<int> epochs;
  std::optional<int> batch;
  std::optional<float> commitment;

  void add_to(CLI::App& app) {
    const CLI::Range epoch_range(1, 100'000);
    app.add_option("--preset", preset, "The published sizes, or ones for minutes on a laptop")
        ->check(CLI::IsMember(presets()))
        ->capture_default_str();
    app.add_option("--detector-epochs", detector_epochs, "Epochs of the detector")
        ->check(epoch_range);
    app.add_option("--epochs", epochs, "Epochs of the VQ-VAE2")->check(epoch_range);
    app.add_option("--batch", batch, "Slices in a step, for both networks")
        ->check(CLI::Range(1, 1024));
    app.add_option("--commitment", commitment,
                   "Its weight (default: 0.3 times the image's side); 0 gives Liu's loss")
        ->check(from_zero_to_a_million);
  }

  [[nodiscard]] Recipe recipe() const {
    Recipe recipe = presets().at(preset);
    recipe.detector.epochs = detector_epochs.value_or(recipe.detector.epochs);
    recipe.vqvae.epochs = epochs.value_or(recipe.vqvae.epochs);
    if (batch) recipe.detector.batch = recipe.vqvae.batch = *batch;
    recipe.commitment = commitment;
    return recipe;
  }
};

/// An unset shell variable must not pass for a flag that was left out.
std::string not_empty(const std::string& text) {
  return text.empty() ? "is empty" : "";
}

void add_task_flags(CLI::App& app, TaskRequest& request) {
  const auto set_kind = [&request](const std::string& name) {
    request.kind = name == "lesion" ? TaskKind::lesion : TaskKind::segmentation;
  };
  app.add_option_function<std::string>("--task", set_kind,
                                       "Default: lesion if any case has `lesion`")
      ->check(CLI::IsMember({"lesion", "segmentation"}));
  app.add_option("--target", request.target, "The mask to segment (default: gland)")
      ->type_name("NAME")
      ->check(not_empty);
  app.add_option("--channels", request.channels, "Default: those of t2w, adc, dwi that are there")
      ->type_name("A,B")
      ->delimiter(',')
      ->allow_extra_args(false);
}

void add_run_flags(CLI::App& app, RunOptions& options) {
  app.add_option("--out", options.out, "The model file; the log and the checkpoint go beside it")
      ->type_name("FILE")
      ->capture_default_str();
  app.add_flag("--resume", options.resume, "Go on from the checkpoint, if there is one");
  app.add_option("--checkpoint-every", options.checkpoint_seconds, "0 writes one after every step")
      ->type_name("SECONDS")
      ->check(from_zero_to_a_million)
      ->capture_default_str();
}

void train(const TrainingOptions& options) {
  try {
    run_training(options);
  } catch (const OutOfDeviceMemory& error) {
    const int batch = std::max(options.recipe.detector.batch, options.recipe.vqvae.batch);
    const int fitting = error.fitting_batch(batch);
    require(fitting == 0, "{} That is with a batch of {}; --batch {} should fit.", error.what(),
            batch, fitting);
    fail("{} No batch is likely to fit. Free the GPU, choose another, or pass --device cpu.",
         error.what());
  }
}

}  // namespace

int main(int argc, char** argv) {
  TrainingOptions options;
  RecipeFlags flags;
  CLI::App app("Trains a Res-UNet detector on a cohort, and then a VQ-VAE2 that sees through it.",
               "vqood-train");
  app.add_option("DATA.h5", options.cohort, "A cohort file")->required();
  add_run_flags(app, options.run);
  app.add_option("--method", "Default: vqood")->check(CLI::IsMember({"vqood"}));
  flags.add_to(app);
  add_task_flags(app, options.task);
  app.add_option("--detector", options.detector,
                 "A model file or safetensors weights, in place of training a detector")
      ->type_name("FILE")
      ->check(not_empty);
  app.add_option("--seed", options.seed, "For the split, the first weights and the sampling")
      ->capture_default_str();
  options.compute.add_to(app);
  app.footer(
      "Examples:\n"
      "  vqood-train data.h5\n"
      "  vqood-train data.h5 --preset small --out small.safetensors\n"
      "  vqood-train data.h5 --out runs/a.safetensors --resume\n"
      "  vqood-train hearts.h5 --channels cine --target heart");
  return run_program(app, argc, argv, [&] {
    options.preset = flags.preset;
    options.recipe = flags.recipe();
    train(options);
    return true;
  });
}
