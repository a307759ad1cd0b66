#include "infer/score_table.hpp"

#include "support/csv.hpp"

namespace vqood {

std::string ScoreRow::csv_header() {
  return csv_row({"case", "collection", "label", "prediction", "dice", "perceptual",
                  "reconstruction", "ood_score", "p_value", "verdict", "reason"});
}

std::string ScoreRow::csv() const {
  const auto cell = [&](auto Scores::* member) {
    return scores ? csv_number<float>((*scores).*member) : "";
  };
  const std::string reason =
      scores && scores->found_nothing
          ? "The detector found nothing in any slice, so whole slices were compared."
          : error;
  return csv_row({csv_text(id), csv_text(collection), csv_number(label), cell(&Scores::prediction),
                  cell(&Scores::dice), cell(&Scores::perceptual), cell(&Scores::reconstruction), "",
                  "", scores ? "" : "error", csv_text(reason)});
}

}  // namespace vqood
