#include <spdlog/spdlog.h>

#include <algorithm>

#include "infer/calibrate.hpp"
#include "infer/verdict/judge.hpp"
#include "support/error.hpp"
#include "support/program.hpp"

namespace {

using namespace vqood;
namespace fs = std::filesystem;

struct Options {
  fs::path model;
  std::vector<fs::path> cohorts;
  std::vector<fs::path> training;
  fs::path out = "calibrated.safetensors";
  ComputeOptions compute;
};

void recalibrate(const Options& options) {
  const Compute compute = open_compute(options.compute);
  Model model = load_model(options.model, *compute.device);
  const std::vector<Cohort> cohorts(options.cohorts.begin(), options.cohorts.end());
  const std::vector<Cohort> training(options.training.begin(), options.training.end());
  require(model.calibration || model.method->score || !training.empty(),
          "{}: this model has never been calibrated. Pass the cohort that it was trained on too, "
          "as --training.",
          options.model.string());
  PendingFile file(options.out);
  const std::optional<CalibrationSummary> before = Judge(model.calibration).summary();
  const auto lack = calibrate(model, compute, all_cases(training), all_cases(cohorts));
  require(!lack, "{}: this model cannot be calibrated on these cases: {}.", options.model.string(),
          lack.value_or(""));
  if (before && training.empty()) {
    const std::vector<float>& scores = model.calibration.value().scores;
    spdlog::info(
        "The earlier calibration flagged {} of these {} cases.",
        std::ranges::count_if(scores, [&](float score) { return score > before->threshold; }),
        scores.size());
  }
  save_model(model, file);
  file.commit();
  spdlog::info("Wrote {}.", options.out.string());
}

}  // namespace

int main(int argc, char** argv) {
  Options options;
  CLI::App app(
      "Calibrates a model's verdicts anew, on cases where you know its detector to work. It trains "
      "nothing, and leaves out cases that the model was trained on.",
      "vqood-calibrate");
  app.add_option("MODEL", options.model, "A model file from vqood-train")->required();
  app.add_option("DATA.h5", options.cohorts, "Cohort files of in-distribution cases")->required();
  app.add_option("--training", options.training,
                 "Cases from which to learn anew what is usual; they do not calibrate")
      ->type_name("DATA.h5")
      ->allow_extra_args(false);
  app.add_option("--out", options.out, "The new model file")
      ->type_name("FILE")
      ->capture_default_str();
  options.compute.add_to(app);
  app.footer(
      "Examples:\n"
      "  vqood-calibrate model.safetensors our-site.h5 --out ours.safetensors\n"
      "  vqood-calibrate uncalibrated.safetensors unseen.h5 --training data.h5");
  return run_program(app, argc, argv, [&] {
    recalibrate(options);
    return true;
  });
}
