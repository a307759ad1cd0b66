#include "train/training.hpp"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "infer/model.hpp"
#include "support/error.hpp"
#include "support/progress.hpp"
#include "train/detector_stage.hpp"
#include "train/fit.hpp"
#include "train/vqvae_stage.hpp"

namespace vqood {

namespace {

namespace fs = std::filesystem;

/// Finds now, not after hours of training, an output that cannot be written.
void check_output(const TrainingOptions& options) {
  std::error_code ignored;
  require(!fs::equivalent(options.out, options.cohort, ignored),
          "{}: this is the cohort itself. Give --out another name.", options.out.string());
  const PendingFile trial(options.out);
}

/// A given detector decides the task, where it records one.
Task settle_task(const Cohort& cohort, const TrainingOptions& options,
                 const std::optional<SavedDetector>& given) {
  const TaskRequest& request = options.task;
  if (!given) return choose_task(cohort, request);
  const std::string name = options.detector.string();
  require(given->task || request.kind,
          "{}: these weights do not record their task. Pass --task lesion or --task segmentation.",
          name);
  Task task = given->task ? *given->task : choose_task(cohort, request);
  require(request.kind.value_or(task.kind) == task.kind &&
              (request.target.empty() || request.target == task.target) &&
              (request.channels.empty() || request.channels == task.channels),
          "{}: this detector finds `{}` in {}. Leave out the --task, --target or --channels that "
          "says otherwise.",
          name, task.target, fmt::join(task.channels, ", "));
  try {
    require_fit(given->detector, task);
  } catch (const Error& error) {
    fail("{}: {}. Check --task, --target and --channels.", name, error.what());
  }
  if (given->task && !task.in_plane_spacing) {
    const std::string target = task.kind == TaskKind::lesion ? "" : task.target;
    task.in_plane_spacing =
        choose_task(cohort, {task.kind, target, task.channels}).in_plane_spacing;
  }
  return task;
}

Survey survey(const Cohort& cohort, const Task& task, std::uint64_t seed) {
  Progress progress("Checking cases", cohort.case_ids().size());
  Survey found = survey_cohort(cohort, task, seed, [&] { progress.advance(); });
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

}  // namespace

void run_training(const TrainingOptions& options) {
  const Compute compute = open_compute(options.compute);
  Device& device = *compute.device;
  const Cohort cohort(options.cohort);
  std::optional<SavedDetector> given;
  if (!options.detector.empty()) given = load_detector(options.detector, device);
  const Task task = settle_task(cohort, options, given);
  check_output(options);
  fs::path log_path = options.out;
  if (log_path.extension() == ".safetensors") log_path.replace_extension();
  log_path += ".log.csv";
  TrainingLog log(log_path);

  const Survey cases = survey(cohort, task, options.seed);
  const Split split{cases.training, cases.validation};
  const Recipe& recipe = options.recipe;
  const StageSetting setting{
      task, recipe, {1, cases.height, cases.width, task.input_channels()}, compute, options.seed};
  Loader loader(cohort, task, cases.height, cases.width, compute.reader_threads);
  spdlog::info("Until the run succeeds, its log is {}.", log.live_path().string());

  Model model{task,
              given ? std::move(given->detector)
                    : Detector(device, detector_size(task, recipe.detector_width)),
              VqVae(device, recipe.vqvae_size(task.input_channels()))};
  if (!given) {
    model.detector.parameters().initialize(options.seed);
    fit(*make_detector_stage(model.detector, setting, with_targets(split, cohort, task)), loader,
        log);
  }
  model.vqvae.parameters().initialize(options.seed);
  fit(*make_vqvae_stage(model.vqvae, model.detector, setting,
                        select_slices(model.detector, setting, loader, split)),
      loader, log);

  PendingFile file(options.out);
  save_model(model, file);
  file.commit();
  log.commit();
  spdlog::info("Wrote {} and {}.", options.out.string(), log_path.string());
}

}  // namespace vqood
