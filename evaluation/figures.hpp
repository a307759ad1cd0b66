#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "evaluation/method.hpp"

namespace vqood::evaluation {

struct Interval {
  double low = 0;
  double high = 0;
};

struct Estimate {
  std::optional<double> value;       ///< Nothing where the cases leave it undefined.
  std::optional<Interval> interval;  ///< At 95%.
};

struct Point {
  double x = 0;
  double y = 0;
};
using Curve = std::vector<Point>;

struct Collection {
  std::string name;
  bool in_distribution = false;
  std::size_t cases = 0;
  std::size_t errors = 0;
  Estimate flagged;  ///< A share of the cases that could be judged.
  Estimate trusted;  ///< A share of all cases, errors too.
  Estimate dice;
  std::vector<double> scores;  ///< Ascending.
};

/// How well the score tells cases of other collections, the positive class, from in-distribution
/// ones.
struct Detection {
  std::string collection;
  std::size_t positives = 0;
  std::size_t negatives = 0;
  Estimate auroc;
  Estimate fpr_at_95_tpr;
  Curve roc;
};

/// The detector's AUC once the strangest cases are rejected.
struct Rejection {
  int percent = 0;
  double positives = 0;  ///< Those kept. A tie at the boundary is kept in part.
  double negatives = 0;
  Estimate auc;
  Estimate random;  ///< Its interval holds 95% of the random rejections of as many cases.
};
inline constexpr std::size_t rejection_levels = 10;
using Rejections = std::array<Rejection, rejection_levels>;

struct RiskCoverage {
  std::size_t cases = 0;
  Estimate area;
  Curve curve;  ///< It ends at the mean risk, which is a random ranking's area.
};

/// One method's figures. Cases whose verdict is `error` count in `collections` alone.
struct Figures {
  std::string name;
  Extras extras;
  std::vector<Collection> collections;
  std::vector<Detection> detections;  ///< One for each collection that is not in distribution.
  Detection pooled;
  Rejections rejections;
  RiskCoverage dice_risk;            ///< The risk is 1 - Dice.
  RiskCoverage classification_risk;  ///< The risk is a wrong class, with 0.5 and above as positive.
  Estimate dice;
  Estimate rank_correlation;  ///< Spearman's, of the score with 1 - Dice.

  [[nodiscard]] bool has_labels() const {
    return rejections[0].positives + rejections[0].negatives > 0;
  }
};

}  // namespace vqood::evaluation
