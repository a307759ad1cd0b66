#include "train/flags.hpp"

#include <cstdlib>

#include "support/error.hpp"
#include "support/program.hpp"

namespace vqood {

namespace {

/// An unset shell variable must not pass for a flag that was left out.
std::string not_empty(const std::string& text) {
  return text.empty() ? "is empty" : "";
}

void add_recipe_flags(CLI::App& app, RecipeRequest& request) {
  const CLI::Range epoch_range(1, 100'000);
  app.add_option("--preset", request.preset, "The published sizes, or ones for minutes on a laptop")
      ->check(CLI::IsMember(all_methods().front().presets))
      ->capture_default_str();
  app.add_option("--detector-epochs", request.detector_epochs, "Epochs of each detector")
      ->check(epoch_range);
  app.add_option("--epochs", request.epochs,
                 "Epochs of the autoencoder, or of the detectors where the method has none")
      ->check(epoch_range);
  app.add_option("--batch", request.batch, "Slices in a step, for every network")
      ->check(CLI::Range(1, 1024));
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

}  // namespace

void add_training_flags(CLI::App& app, TrainingOptions& options) {
  add_recipe_flags(app, options.recipe);
  add_task_flags(app, options.task);
  app.add_option("--detector", options.detector,
                 "A model file or safetensors weights, for an autoencoder to see through")
      ->type_name("FILE")
      ->check(not_empty);
  app.add_option("--seed", options.seed, "For the split, the first weights and the sampling")
      ->capture_default_str();
  app.add_option("--checkpoint-every", options.run.checkpoint_seconds,
                 "0 writes one after every step")
      ->type_name("SECONDS")
      ->check(from_zero_to_a_million)
      ->capture_default_str();
  options.compute.add_to(app);
}

std::string from_zero_to_a_million(const std::string& text) {
  const double number = std::strtod(text.c_str(), nullptr);
  return number >= 0 && number <= 1e6 ? "" : "must be from 0 to 1e6";
}

void check_flag(const std::string& flag, const std::function<void()>& check) {
  try {
    check();
  } catch (const Error& error) {
    throw CLI::ValidationError(flag, error.what());
  }
}

}  // namespace vqood
