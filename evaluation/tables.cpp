#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "evaluation/measures.hpp"
#include "evaluation/output.hpp"

namespace vqood::evaluation {

namespace {

using Row = std::vector<std::string>;

/// Aligns the rows under a title. A column that is empty in every row is left out.
std::string layout(std::string_view title, const Row& header, std::vector<Row> rows) {
  if (rows.empty()) return "";
  std::vector<std::size_t> widths(header.size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (!row[i].empty()) widths[i] = std::max({widths[i], row[i].size(), header[i].size()});
    }
  }
  rows.insert(rows.begin(), header);
  std::string text = fmt::format("{}\n", printable(title));
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (widths[i] > 0) text += fmt::format("  {:<{}}", printable(row[i]), widths[i]);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text + '\n';
}

std::string value(const Estimate& estimate, bool applies = true) {
  if (!applies) return "";
  return estimate.value ? fmt::format("{:.3f}", *estimate.value) : "undefined";
}

std::string with_interval(const Estimate& estimate, bool applies = true) {
  if (!estimate.interval) return value(estimate, applies);
  return fmt::format("{} [{:.3f}, {:.3f}]", value(estimate), estimate.interval->low,
                     estimate.interval->high);
}

/// A method's name, where there is another to tell it from.
std::string tag(const Evaluation& evaluation, const Figures& method) {
  return evaluation.methods.size() > 1 ? method.name : "";
}

std::string collections_table(const Evaluation& evaluation) {
  std::vector<Row> rows;
  for (std::size_t i = 0; i < evaluation.methods.front().collections.size(); ++i) {
    for (const Figures& method : evaluation.methods) {
      const Collection& c = method.collections[i];
      const std::string scores =
          c.scores.empty() ? ""
                           : fmt::format("{:.3g} ({:.3g}, {:.3g})", quantile(c.scores, 0.5),
                                         quantile(c.scores, 0.25), quantile(c.scores, 0.75));
      rows.push_back({c.name, tag(evaluation, method), fmt::to_string(c.cases),
                      fmt::to_string(c.errors), scores,
                      with_interval(c.flagged, c.flagged.value.has_value()),
                      value(c.trusted, c.trusted.value.has_value()),
                      with_interval(c.dice, c.dice.value.has_value())});
    }
  }
  return layout("Collections (flagged and trusted are shares of the verdicts)",
                {"collection", "method", "cases", "errors", "score (quartiles)", "flagged",
                 "trusted", "mean Dice"},
                rows);
}

std::string detection_table(const Evaluation& evaluation) {
  std::vector<Row> rows;
  const auto add = [&](const std::string& name, const Figures& method, const Detection& d) {
    rows.push_back({name, tag(evaluation, method), fmt::to_string(d.positives),
                    fmt::to_string(d.negatives), with_interval(d.auroc),
                    with_interval(d.fpr_at_95_tpr)});
  };
  const std::size_t others = evaluation.methods.front().detections.size();
  for (std::size_t i = 0; i < others; ++i) {
    for (const Figures& method : evaluation.methods) {
      add(method.detections[i].collection, method, method.detections[i]);
    }
  }
  if (others > 1) {
    for (const Figures& method : evaluation.methods) add("(pooled)", method, method.pooled);
  }
  return layout(fmt::format("Detection of other collections (positive) against {} (negative)",
                            fmt::join(evaluation.options.in_distribution, ", ")),
                {"collection", "method", "positive", "negative", "AUROC", "FPR at 95% TPR"}, rows);
}

std::string rejection_table(const Evaluation& evaluation) {
  std::vector<Row> rows;
  for (std::size_t level = 0; level < rejection_levels; ++level) {
    for (const Figures& method : evaluation.methods) {
      if (!method.has_labels()) continue;
      const Rejection& step = method.rejections[level];
      rows.push_back({fmt::format("{}%", step.percent), tag(evaluation, method),
                      fmt::format("{:g}", step.positives), fmt::format("{:g}", step.negatives),
                      with_interval(step.auc), with_interval(step.random)});
    }
  }
  return layout("AUC of the prediction against the label, with the highest scores rejected",
                {"rejected", "method", "positive", "negative", "AUC", "random rejection"}, rows);
}

std::string risk_table(const Evaluation& evaluation) {
  std::vector<Row> rows;
  const auto add = [&](const std::string& name, const Figures& method, const RiskCoverage& risk,
                       std::string correlation) {
    if (risk.cases == 0) return;
    rows.push_back({name, tag(evaluation, method), fmt::to_string(risk.cases),
                    with_interval(risk.area), value({risk.curve.back().y}),
                    std::move(correlation)});
  };
  for (const Figures& method : evaluation.methods) {
    add("1 - Dice", method, method.dice_risk, with_interval(method.rank_correlation));
  }
  for (const Figures& method : evaluation.methods) {
    add("wrong class at 0.5", method, method.classification_risk, "");
  }
  return layout("Area under the risk-coverage curve (lower is better)",
                {"risk", "method", "cases", "area", "random", "rank correlation"}, rows);
}

std::string summary_table(const Evaluation& evaluation) {
  Row header{"method", "AUROC", "FPR at 95% TPR", "mean Dice", "risk area", "rank correlation"};
  const std::ptrdiff_t own_columns = std::ssize(header);
  std::vector<Row> rows;
  for (const Figures& method : evaluation.methods) {
    const bool detects = !method.detections.empty();
    const bool segments = method.dice_risk.cases > 0;
    Row& row = rows.emplace_back(
        Row{method.name, value(method.pooled.auroc, detects),
            value(method.pooled.fpr_at_95_tpr, detects), value(method.dice, segments),
            value(method.dice_risk.area, segments), value(method.rank_correlation, segments)});
    for (const auto& [name, cell] : method.extras) {
      const std::size_t column =
          std::find(header.begin() + own_columns, header.end(), name) - header.begin();
      if (column == header.size()) header.push_back(name);
      row.resize(header.size());
      row[column] = cell;
    }
  }
  return layout("Summary, over all collections", header, rows);
}

std::string rejection_summary(const Evaluation& evaluation) {
  Row header{"method"};
  for (const Rejection& step : evaluation.methods.front().rejections) {
    header.push_back(fmt::format("{}%", step.percent));
  }
  std::vector<Row> rows;
  for (const Figures& method : evaluation.methods) {
    if (!method.has_labels()) continue;
    Row& row = rows.emplace_back(Row{method.name});
    for (const Rejection& step : method.rejections) row.push_back(value(step.auc));
  }
  return layout("Summary of the AUC, by the share rejected", header, rows);
}

}  // namespace

std::string tables(const Evaluation& evaluation) {
  std::string text = collections_table(evaluation) + detection_table(evaluation) +
                     rejection_table(evaluation) + risk_table(evaluation);
  const Figures& first = evaluation.methods.front();
  if (evaluation.methods.size() > 1 || !first.extras.empty()) {
    text += summary_table(evaluation) + rejection_summary(evaluation);
  } else {
    text += fmt::format("The score is {}. ", printable(first.name));
  }
  text += "Square brackets hold 95% intervals.\n";
  for (const std::string& note : evaluation.notes) text += printable(note) + '\n';
  return text;
}

}  // namespace vqood::evaluation
