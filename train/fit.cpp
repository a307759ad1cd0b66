#include "train/fit.hpp"

#include <chrono>
#include <cmath>
#include <optional>

#include "support/error.hpp"
#include "support/progress.hpp"

namespace vqood {

namespace {

/// `width` is how many metrics go on a line.
std::string describe(const Metrics& metrics, std::size_t width = SIZE_MAX) {
  std::string text;
  for (std::size_t i = 0; i < metrics.size(); ++i) {
    if (i > 0) text += i % width == 0 ? "\n" : "  ";
    text += fmt::format("{} {:.4g}", metrics[i].name, metrics[i].value);
  }
  return text;
}

void require_finite_loss(const Stage& stage, int epoch, const Metrics& metrics) {
  require(std::isfinite(metrics.front().value),
          "The loss of the {} stopped being finite in epoch {}, so no model was written. Try "
          "--precision fp32, or another --seed.",
          stage.name(), epoch + 1);
}

std::size_t steps_in(const Pass& pass) {
  return pass.slices.size() / pass.batch;
}

EpochRecord run_epoch(Stage& stage, int epoch, Loader& loader, Progress& progress) {
  const auto start = std::chrono::steady_clock::now();
  EpochRecord record{.epoch = epoch + 1};
  const Pass pass = stage.pass(epoch);
  const auto steps = static_cast<double>(steps_in(pass));
  loader.start(pass);
  for (int step = 0; const Batch* batch = loader.next(); ++step) {
    record.rate = stage.rate(epoch, (epoch + step / steps) / stage.epochs());
    const Metrics metrics = stage.step(*batch, record.rate);
    require_finite_loss(stage, epoch, metrics);
    if (step == 0) record.training = metrics;
    for (std::size_t i = 0; i < metrics.size(); ++i) {
      record.training[i].value += (metrics[i].value - record.training[i].value) / (step + 1);
    }
    progress.advance(describe(record.training, 4));
  }
  record.validation = stage.validate(loader);
  require_finite_loss(stage, epoch, record.validation);
  record.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return record;
}

}  // namespace

void fit(Stage& stage, Loader& loader, TrainingLog& log) {
  Progress progress(stage.name(), stage.epochs() * steps_in(stage.pass(0)));
  std::optional<EpochRecord> best;
  StateDict best_parameters;
  for (int epoch = 0; epoch < stage.epochs(); ++epoch) {
    const EpochRecord record = run_epoch(stage, epoch, loader, progress);
    log.add(stage.name(), record);
    progress.print(fmt::format("{}  epoch {}/{}  validation: {}", progress.bar(), record.epoch,
                               stage.epochs(), describe(record.validation)));
    if (!best || record.validation.front().value < best->validation.front().value) {
      best = record;
      best_parameters = stage.parameters().save();
    }
  }
  stage.parameters().load(best_parameters);
  progress.print(fmt::format("Kept epoch {} of the {}. Validation: {}", best->epoch, stage.name(),
                             describe(best->validation)));
}

}  // namespace vqood
