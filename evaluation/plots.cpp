#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "evaluation/chart.hpp"
#include "evaluation/measures.hpp"
#include "evaluation/output.hpp"

namespace vqood::evaluation {

namespace {

constexpr Pen chance{.dashed = true, .width = 1.5};

struct Range {
  double low = std::numeric_limits<double>::infinity();
  double high = -low;

  void take(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  void take(const Curve& curve) {
    for (const Point& point : curve) take(point.y);
  }
  [[nodiscard]] bool empty() const { return low > high; }
};

std::string with_figure(std::string_view name, const Estimate& estimate) {
  return fmt::format("{} ({:.3f})", name, *estimate.value);
}

struct Band {
  Curve middle;
  Curve outline;
};

Band band(const Rejections& steps, Estimate Rejection::* figure) {
  Band result;
  for (const Rejection& step : steps) {
    const auto& [value, interval] = step.*figure;
    if (!value) break;
    const double x = step.percent;
    result.middle.push_back({x, *value});
    // A band that closed for want of an interval would claim certainty, as only 0% can.
    if (!interval && step.percent > 0) continue;
    const auto [low, high] = interval.value_or(Interval{*value, *value});
    result.outline.insert(result.outline.begin(), {x, low});
    result.outline.push_back({x, high});
  }
  return result;
}

void draw_box(Chart& chart, const std::vector<double>& scores, double y, const Pen& pen) {
  const std::size_t count = std::min<std::size_t>(scores.size(), 200);
  Curve dots;
  for (std::size_t i = 0; i < count; ++i) {
    // Steps of the golden ratio spread neighbours evenly.
    const double jitter = std::fmod(0.5 + 0.618034 * static_cast<double>(i), 1.0) - 0.5;
    const std::size_t index = i * (scores.size() - 1) / std::max<std::size_t>(count - 1, 1);
    dots.push_back({scores[index], y + 0.44 * jitter});
  }
  chart.dots(dots, pen, 2.5, 0.45);
  const auto edge = [&](double share) {
    return Curve{{quantile(scores, share), y - 0.3}, {quantile(scores, share), y + 0.3}};
  };
  const Curve box{edge(0.25)[0], edge(0.25)[1], edge(0.75)[1], edge(0.75)[0], edge(0.25)[0]};
  chart.area(box, pen);
  chart.line(box, {.colour = pen.colour, .width = 1.2});
  chart.line(edge(0.5), {.colour = pen.colour, .width = 3});
}

Chart distribution_panel(const Figures& method) {
  Range range;
  Axis rows{.high = static_cast<double>(method.collections.size())};
  for (const Collection& collection : method.collections) {
    for (const double score : collection.scores) range.take(score);
    rows.ticks.emplace_back(rows.high - 0.5 - static_cast<double>(rows.ticks.size()),
                            fmt::format("{:.40} ({})", collection.name, collection.scores.size()));
  }
  const bool logarithmic = range.low > 0 && range.high > 100 * range.low;
  const auto scale = [&](double score) { return logarithmic ? std::log10(score) : score; };
  Chart chart(fmt::format("Scores by collection: {}", method.name),
              Axis::around(logarithmic ? "log₁₀ of the score" : "Score", scale(range.low),
                           scale(range.high)),
              rows, 56 * rows.high);
  for (std::size_t i = 0; i < method.collections.size(); ++i) {
    std::vector<double> scores = method.collections[i].scores;
    std::ranges::transform(scores, scores.begin(), scale);
    const bool other = !method.detections.empty() && !method.collections[i].in_distribution;
    if (!scores.empty()) draw_box(chart, scores, rows.ticks[i].first, Pen::numbered(other));
  }
  if (!method.detections.empty()) {
    chart.legend("in distribution", Pen::numbered(0));
    chart.legend("other", Pen::numbered(1));
  }
  return chart;
}

Chart roc_panel(std::string_view title) {
  Chart chart(title, Axis::around("False positive rate: in-distribution cases flagged", 0, 1),
              Axis::around("True positive rate: other cases flagged", 0, 1), 420);
  chart.line({{0, 0}, {1, 1}}, chance);
  return chart;
}

void draw_roc(Chart& chart, std::string_view name, const Detection& detection, const Pen& pen) {
  if (!detection.auroc.value) return;
  chart.line(detection.roc, pen);
  chart.legend(with_figure(name, detection.auroc), pen);
}

void add_risk_panel(std::vector<Chart>& panels, const Evaluation& evaluation,
                    RiskCoverage Figures::* risk, const std::string& label) {
  Range range;
  for (const Figures& method : evaluation.methods) range.take((method.*risk).curve);
  if (range.empty()) return;
  Chart& chart = panels.emplace_back(
      "Risk against coverage (area)",
      Axis::around("Coverage: the share of cases kept, lowest scores first", 0, 1),
      Axis::around(label, 0, std::max(range.high, 0.01)));
  for (std::size_t i = 0; i < evaluation.methods.size(); ++i) {
    const auto& [cases, area, curve] = evaluation.methods[i].*risk;
    if (cases == 0) continue;
    chart.line({{0, curve.back().y}, {1, curve.back().y}}, chance);
    chart.line(curve, Pen::numbered(i));
    chart.legend(with_figure(evaluation.methods[i].name, area), Pen::numbered(i));
  }
  chart.legend("random ranking", chance);
}

}  // namespace

std::string rejection_plot(const Evaluation& evaluation) {
  const std::vector<Figures>& methods = evaluation.methods;
  // More than one method's bands would hide the lines.
  const bool shaded = methods.size() == 1;
  std::vector<Band> ranked;
  std::vector<Band> random;
  Range range;
  for (const Figures& method : methods) {
    ranked.push_back(band(method.rejections, &Rejection::auc));
    random.push_back(band(method.rejections, &Rejection::random));
    range.take(ranked.back().middle);
  }
  if (range.empty()) return Chart::svg({}, "No rejection curve: it needs labels of both classes.");
  if (shaded) {
    range.take(ranked.front().outline);
    range.take(random.front().outline);
  }

  Axis percent{.label = "Cases rejected, highest scores first", .high = 90};
  for (const Rejection& step : methods.front().rejections) {
    percent.ticks.emplace_back(step.percent, fmt::format("{}%", step.percent));
  }
  Chart chart(
      shaded ? "AUC after rejection, with 95% intervals" : "AUC after rejection", percent,
      Axis::around("AUC of the cases kept", std::min(range.low, range.high - 0.05), range.high));
  if (shaded) {
    chart.area(random.front().outline, chance);
    chart.area(ranked.front().outline, Pen::numbered(0));
  }
  for (const Band& baseline : random) chart.line(baseline.middle, chance);
  for (std::size_t i = 0; i < methods.size(); ++i) {
    chart.line(ranked[i].middle, Pen::numbered(i));
    chart.dots(ranked[i].middle, Pen::numbered(i), 3.5);
    chart.legend(methods[i].name, Pen::numbered(i));
  }
  chart.legend("random rejection", chance);
  return Chart::svg({chart});
}

std::string distributions_plot(const Evaluation& evaluation) {
  std::vector<Chart> panels;
  std::ranges::transform(evaluation.methods, std::back_inserter(panels), distribution_panel);
  return Chart::svg(panels);
}

std::string roc_plot(const Evaluation& evaluation) {
  const std::vector<Figures>& methods = evaluation.methods;
  const std::size_t others = methods.front().detections.size();
  if (others == 0) {
    return Chart::svg({}, "No ROC curve: it needs --in-distribution, and one other collection.");
  }
  std::vector<Chart> panels;
  if (methods.size() > 1) {
    Chart& chart = panels.emplace_back(roc_panel("Detection of all other collections (AUROC)"));
    for (std::size_t i = 0; i < methods.size(); ++i) {
      draw_roc(chart, methods[i].name, methods[i].pooled, Pen::numbered(i));
    }
    if (others == 1) return Chart::svg(panels);
  }
  for (const Figures& method : methods) {
    Chart& chart =
        panels.emplace_back(roc_panel(fmt::format("Detection by {} (AUROC)", method.name)));
    for (std::size_t i = 0; i < others; ++i) {
      draw_roc(chart, method.detections[i].collection, method.detections[i], Pen::numbered(i));
    }
    if (others > 1) draw_roc(chart, "pooled", method.pooled, {.colour = "#374151", .width = 3});
  }
  return Chart::svg(panels);
}

std::string risk_coverage_plot(const Evaluation& evaluation) {
  std::vector<Chart> panels;
  add_risk_panel(panels, evaluation, &Figures::dice_risk, "Risk: mean of 1 − Dice");
  add_risk_panel(panels, evaluation, &Figures::classification_risk,
                 "Risk: share in the wrong class at 0.5");
  return Chart::svg(panels, "No risk-coverage curve: it needs Dice, or labels and probabilities.");
}

}  // namespace vqood::evaluation
