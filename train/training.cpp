#include "train/training.hpp"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "infer/calibrate.hpp"
#include "infer/model.hpp"
#include "support/error.hpp"
#include "support/progress.hpp"
#include "train/detector_stage.hpp"
#include "train/fingerprint.hpp"
#include "train/fit.hpp"
#include "train/task_choice.hpp"
#include "train/vqvae_stage.hpp"

namespace vqood {

namespace {

namespace fs = std::filesystem;

/// Every flag that bears on the result belongs here, or a run could be resumed with another value.
Settings settings_of(const TrainingOptions& options, const Compute& compute, const Task& task,
                     const std::optional<SavedDetector>& given) {
  const Recipe& recipe = options.recipe;
  return {{"--preset", options.preset},
          {"--detector-epochs", given ? "none" : fmt::to_string(recipe.detector.epochs)},
          {"--epochs", fmt::to_string(recipe.vqvae.epochs)},
          {"--batch", fmt::to_string(recipe.vqvae.batch)},
          {"--commitment", recipe.commitment ? fmt::to_string(*recipe.commitment) : "the default"},
          {"--task", task.kind == TaskKind::lesion ? "lesion" : "segmentation"},
          {"--target", task.target},
          {"--channels", fmt::to_string(fmt::join(task.channels, ","))},
          {"--detector", given ? checksum_of({given->detector.parameters().save()}) : "none"},
          {"--seed", fmt::to_string(options.seed)},
          {"--precision", compute.precision == DType::bf16 ? "bf16" : "fp32"}};
}

Survey survey(const Cohort& cohort, const Task& task, std::uint64_t seed,
              const std::set<std::string>& trained_on) {
  Progress progress("Checking cases", cohort.case_ids().size());
  Survey found = survey_cohort(cohort, task, seed, [&] { progress.advance(); }, trained_on);
  progress.print(fmt::format("Learning to find `{}` in {}, from {} cases; {} more validate.",
                             task.target, fmt::join(task.channels, ", "), found.training_cases,
                             found.validation_cases));
  return found;
}

Split with_targets(Split split, const Cohort& cohort, const Task& task) {
  const auto lacks_target = [](const SliceRef& slice) { return !slice.has_target; };
  std::erase_if(split.training, lacks_target);
  std::erase_if(split.validation, lacks_target);
  require(std::ranges::any_of(split.training, &SliceRef::has_foreground),
          "{}: no training case marks any `{}`, so the detector has nothing to learn from. Add "
          "cases that do, or pass a trained --detector.",
          cohort.path().string(), task.target);
  require(!split.validation.empty(),
          "{}: no validation case has `{}`. Add cases that do, or pass a trained --detector.",
          cohort.path().string(), task.target);
  if (std::ranges::none_of(split.validation, &SliceRef::has_foreground)) {
    spdlog::warn(
        "Warning: no validation case marks any `{}`, so the epoch that finds least will seem the "
        "best. Add cases that do.",
        task.target);
  }
  return split;
}

std::vector<CaseRef> cases_of(const std::vector<SliceRef>& slices, const Cohort& cohort) {
  std::vector<CaseRef> cases;
  for (const SliceRef& slice : slices) {
    if (slice.slice == 0) cases.push_back({&cohort, cohort.case_ids()[slice.case_index]});
  }
  return cases;
}

}  // namespace

void run_training(const TrainingOptions& options) {
  const Compute compute = open_compute(options.compute);
  Device& device = *compute.device;
  const Cohort cohort(options.cohort);
  const fs::path& out = options.run.out;
  std::error_code ignored;
  require(!fs::equivalent(out, options.cohort, ignored),
          "{}: this is the cohort itself. Give --out another name.", out.string());
  Run run(options.run, device);
  std::optional<SavedDetector> given;
  if (!options.detector.empty()) given = load_detector(options.detector, device);
  const Task task = given ? task_for_detector(*given, options.detector, cohort, options.task)
                          : choose_task(cohort, options.task);
  run.settle(settings_of(options, compute, task, given));

  const std::set<std::string> trained_on = given ? given->trained_on : std::set<std::string>();
  const Survey cases = survey(cohort, task, options.seed, trained_on);
  run.settle({{"the cohort's checksum", fingerprint(cohort, task)}});
  if (run.is_over()) {
    spdlog::info("Nothing is left to do: {} was trained on these data with these settings.",
                 out.string());
    return;
  }
  const Split split{cases.training, cases.validation};
  const Recipe& recipe = options.recipe;
  const StageSetting setting{
      task, recipe, {1, cases.height, cases.width, task.input_channels()}, compute, options.seed};
  Loader loader(cohort, task, cases.height, cases.width, compute.reader_threads);
  spdlog::info("Until the run succeeds, its log is {}.partial.", run.log().path().string());

  Model model{task,
              given ? std::move(given->detector)
                    : Detector(device, detector_size(task, recipe.detector_width)),
              VqVae(device, recipe.vqvae_size(task.input_channels())), std::nullopt, trained_on};
  if (!given) {
    model.detector.parameters().initialize(options.seed);
    fit(*make_detector_stage(model.detector, setting, with_targets(split, cohort, task)), loader,
        run);
  }
  model.vqvae.parameters().initialize(options.seed);
  fit(*make_vqvae_stage(model.vqvae, model.detector, setting,
                        select_slices(model.detector, setting, loader, split)),
      loader, run);

  if (const auto lack = calibrate(model, compute, cases_of(split.training, cohort),
                                  cases_of(split.validation, cohort))) {
    spdlog::warn("Warning: the model is not calibrated, and will give no verdicts: {}.", *lack);
  }
  run.finish([&](PendingFile& file) { save_model(model, file); });
}

}  // namespace vqood
