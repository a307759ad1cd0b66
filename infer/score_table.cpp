#include "infer/score_table.hpp"

#include "support/csv.hpp"

namespace vqood {

std::string score_table_header(bool with_disagreement) {
  std::vector<std::string> cells{"case",    "collection", "label",          "prediction",
                                 "dice",    "perceptual", "reconstruction", "ood_score",
                                 "p_value", "verdict",    "reason"};
  if (with_disagreement) cells.emplace_back(disagreement_column);
  return csv_row(cells);
}

std::string score_table_row(const ScoreRow& row, bool with_disagreement) {
  const auto score = [&](auto Scores::* member) {
    return row.scores ? csv_number<float>((*row.scores).*member) : "";
  };
  std::string ood_score;
  std::string p_value;
  std::string verdict = row.scores ? "" : "error";
  if (row.verdict) {
    ood_score = fmt::to_string(row.verdict->ood_score);
    p_value = fmt::format("{:.6g}", row.verdict->p_value);
    verdict = row.verdict->in_distribution ? "in-distribution" : "out-of-distribution";
  }
  std::vector<std::string> cells{csv_text(row.id),
                                 csv_text(row.collection),
                                 csv_number(row.label),
                                 score(&Scores::prediction),
                                 score(&Scores::dice),
                                 score(&Scores::perceptual),
                                 score(&Scores::reconstruction),
                                 ood_score,
                                 p_value,
                                 verdict,
                                 csv_text(row.reason)};
  if (with_disagreement) cells.push_back(score(&Scores::disagreement));
  return csv_row(cells);
}

}  // namespace vqood
