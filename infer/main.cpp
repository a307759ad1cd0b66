#include "infer/inference.hpp"
#include "support/program.hpp"

int main(int argc, char** argv) {
  vqood::InferenceOptions options;
  CLI::App app("Scores each case with a trained model, into DIR/scores.csv.", "vqood-infer");
  app.add_option("MODEL", options.model, "A model file from vqood-train")->required();
  app.add_option("INPUT", options.cohorts, "Cohort files")->required();
  app.add_option("--out", options.out, "The folder for the results")
      ->type_name("DIR")
      ->capture_default_str();
  app.add_flag("--scores-only", "Write nothing but scores.csv, which is all that is written today");
  options.compute.add_to(app);
  app.footer(
      "Examples:\n"
      "  vqood-infer model.safetensors test.h5\n"
      "  vqood-infer model.safetensors site-a.h5 site-b.h5 --out results --device cpu");
  return vqood::run_program(app, argc, argv, [&] { return vqood::run_inference(options); });
}
