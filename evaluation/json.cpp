#include <nlohmann/json.hpp>

#include "evaluation/measures.hpp"
#include "evaluation/output.hpp"

namespace vqood::evaluation {

using Json = nlohmann::ordered_json;

// nlohmann finds these by their arguments' namespace, so an unnamed one cannot hold them.

static void to_json(Json& out, const Estimate& estimate) {
  out = {{"value", estimate.value ? Json(*estimate.value) : Json()}, {"interval", nullptr}};
  if (estimate.interval) out["interval"] = {estimate.interval->low, estimate.interval->high};
}

static void to_json(Json& out, const Collection& collection) {
  out = {{"name", collection.name},       {"cases", collection.cases},
         {"errors", collection.errors},   {"flagged", collection.flagged},
         {"trusted", collection.trusted}, {"dice", collection.dice},
         {"score_quartiles", nullptr}};
  if (collection.scores.empty()) return;
  for (const double share : {0.0, 0.25, 0.5, 0.75, 1.0}) {
    out["score_quartiles"].push_back(quantile(collection.scores, share));
  }
}

static void to_json(Json& out, const Detection& detection) {
  out = {{"positives", detection.positives},
         {"negatives", detection.negatives},
         {"auroc", detection.auroc},
         {"fpr_at_95_tpr", detection.fpr_at_95_tpr}};
}

static void to_json(Json& out, const Rejection& step) {
  out = {{"percent", step.percent},
         {"positives", step.positives},
         {"negatives", step.negatives},
         {"auc", step.auc},
         {"random", step.random}};
}

static void to_json(Json& out, const RiskCoverage& risk) {
  if (risk.cases == 0) return;
  out = {{"cases", risk.cases}, {"area", risk.area}, {"mean_risk", risk.curve.back().y}};
}

static void to_json(Json& out, const Figures& figures) {
  out = {{"name", figures.name},
         {"extras", Json::object()},
         {"collections", figures.collections},
         {"detection", nullptr},
         {"rejection", figures.has_labels() ? Json(figures.rejections) : Json()},
         {"dice_risk", figures.dice_risk},
         {"classification_risk", figures.classification_risk},
         {"dice", figures.dice},
         {"rank_correlation", figures.rank_correlation}};
  for (const auto& [name, value] : figures.extras) out["extras"][name] = value;
  if (!figures.detections.empty()) out["detection"]["pooled"] = figures.pooled;
  for (const Detection& detection : figures.detections) {
    out["detection"]["collections"][detection.collection] = detection;
  }
}

std::string json(const Evaluation& evaluation) {
  const Json out = {{"in_distribution", evaluation.options.in_distribution},
                    {"resamples", evaluation.options.resampling.count},
                    {"seed", evaluation.options.resampling.seed},
                    {"methods", evaluation.methods},
                    {"notes", evaluation.notes}};
  return out.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace vqood::evaluation
