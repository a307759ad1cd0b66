#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "evaluation/evaluation.hpp"
#include "evaluation/output.hpp"
#include "support/error.hpp"
#include "support/program.hpp"

namespace {

namespace fs = std::filesystem;
using namespace vqood::evaluation;

struct Request {
  std::vector<fs::path> files;
  std::vector<std::string> columns{"ood_score"};
  bool compare = false;
  std::vector<std::string> names;
  std::vector<std::vector<std::string>> extras;  ///< Each is a title, and a cell for each file.
  fs::path predictions;
  fs::path out;
  Options options;
};

/// The files' own names, or where those are alike, as scores.csv is, their folders.
std::vector<std::string> default_names(const std::vector<fs::path>& files) {
  std::vector<std::string> names;
  for (const fs::path& file : files) {
    const auto alike = [&](const fs::path& other) { return other.stem() == file.stem(); };
    const bool unique = std::ranges::count_if(files, alike) == 1;
    names.push_back(unique ? file.stem() : fs::absolute(file).parent_path().filename());
  }
  return names;
}

void require_one_for_each_file(const Request& request, const std::string& flag, std::size_t count) {
  if (count == request.files.size()) return;
  throw CLI::ValidationError(
      flag, fmt::format("give one for each of the {} files, not {}", request.files.size(), count));
}

std::vector<Method> compared_methods(const Request& request) {
  const auto names = request.names.empty() ? default_names(request.files) : request.names;
  require_one_for_each_file(request, "--names", names.size());
  for (const std::vector<std::string>& extra : request.extras) {
    require_one_for_each_file(request, "--extra", std::max<std::size_t>(extra.size(), 1) - 1);
  }
  std::vector<Method> methods;
  for (std::size_t i = 0; i < names.size(); ++i) {
    for (const std::string& column : request.columns) {
      const std::string name = request.columns.size() > 1 ? names[i] + " " + column : names[i];
      Method& method = methods.emplace_back(read_method(name, {request.files[i]}, column));
      for (const std::vector<std::string>& extra : request.extras) {
        method.extras.emplace_back(extra.front(), extra[i + 1]);
      }
    }
  }
  return methods;
}

std::vector<Method> pooled_methods(const Request& request) {
  std::vector<Method> methods;
  methods.reserve(request.columns.size());
  for (const std::string& column : request.columns) {
    methods.push_back(read_method(column, request.files, column));
  }
  return methods;
}

bool run(const Request& request) {
  std::vector<Method> methods =
      request.compare ? compared_methods(request) : pooled_methods(request);
  if (!request.predictions.empty()) {
    for (Method& method : methods) join_predictions(method, request.predictions);
  }
  const Evaluation evaluation = evaluate(std::move(methods), request.options);
  std::cout << tables(evaluation) << std::flush;
  vqood::require(std::cout.good(), "Cannot write the tables to standard output.");
  if (!request.out.empty()) {
    write_files(evaluation, request.out);
    spdlog::info("Wrote evaluation.json and four plots to {}.", request.out.string());
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  Request request;
  CLI::App app("Measures how well scores find other collections and the detector's failures.",
               "vqood-eval");
  const auto add_list = [&](const char* flag, std::vector<std::string>& list, const char* help) {
    return app.add_option(flag, list, help)->delimiter(',')->allow_extra_args(false);
  };
  app.add_option("SCORES.csv", request.files, "Score files; several are pooled")->required();
  add_list("--in-distribution", request.options.in_distribution,
           "The collections that are like the training data")
      ->type_name("COLLECTION,...");
  app.add_option("--out", request.out, "A folder for evaluation.json and the SVG plots")
      ->type_name("DIR");
  add_list("--by", request.columns, "The columns to rank cases by, side by side [ood_score]")
      ->type_name("COLUMN,...");
  app.add_option("--predictions", request.predictions,
                 "Another detector's columns: case, prediction, and perhaps label and dice")
      ->type_name("FILE.csv");
  CLI::Option* compare = app.add_flag("--compare", request.compare,
                                      "The files are methods on the same cases: do not pool them");
  add_list("--names", request.names, "The methods' names, in the files' order")
      ->type_name("NAME,...")
      ->needs(compare);
  app.add_option("--extra", request.extras,
                 "A further column: its title, then a cell for each file")
      ->delimiter(',')
      ->type_name("TITLE,CELL,...")
      ->needs(compare);
  app.option_defaults()->always_capture_default();
  app.add_option("--resamples", request.options.resampling.count, "For the intervals; 0 for none")
      ->check(CLI::Range(0, 10000));
  app.add_option("--seed", request.options.resampling.seed, "For the intervals")
      ->check(CLI::NonNegativeNumber.description(""));
  app.footer(
      "Examples:\n"
      "  vqood-eval out/scores.csv --in-distribution site-a --out out\n"
      "  vqood-eval out/scores.csv --by ood_score,perceptual --predictions nnunet.csv\n"
      "  vqood-eval vqood/scores.csv ensemble/scores.csv --compare --in-distribution site-a");
  return vqood::run_program(app, argc, argv, [&] { return run(request); });
}
