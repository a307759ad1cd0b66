#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace vqood::evaluation {

enum class Verdict { none, trusted, flagged, error };

/// A row of a score file.
struct Case {
  std::string collection;
  std::string id;
  Verdict verdict = Verdict::none;
  double score = 0;  ///< Higher is stranger. Means nothing where the verdict is `error`.
  std::optional<int> label;
  std::optional<double> prediction;
  std::optional<double> dice;

  /// Rows with one key are one case, scored several times.
  [[nodiscard]] auto key() const { return std::tie(collection, id); }
  [[nodiscard]] auto fields() const {
    return std::tie(collection, id, verdict, score, label, prediction, dice);
  }
};

/// Further columns for the comparison: {"training", "310 s"}, say.
using Extras = std::vector<std::pair<std::string, std::string>>;

/// One way to rank cases.
struct Method {
  std::string name;
  std::vector<Case> cases;
  Extras extras;
  std::vector<std::string> notes;  ///< What a reader of its figures must know.
};

/// Pools the score files' cases, to be ranked by `column`.
Method read_method(std::string name, const std::vector<std::filesystem::path>& files,
                   const std::string& column = "ood_score");

/// Puts another detector's predictions and Dice, and its labels where it has any, in the place of
/// the method's. A case that the file lacks has none, so that two detectors are never mixed.
void join_predictions(Method& method, const std::filesystem::path& file);

}  // namespace vqood::evaluation
