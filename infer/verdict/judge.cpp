#include "infer/verdict/judge.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "infer/image_evidence.hpp"
#include "infer/verdict/faults.hpp"
#include "support/error.hpp"

namespace vqood {

namespace {

constexpr const char* uncalibrated =
    "The model is not calibrated, so it gives no verdict: see vqood-calibrate --help.";

/// A combined score is in the training cases' standard deviations, and unseen cases vary no less.
constexpr double least_combined_deviation = 1;
constexpr double least_log_deviation = 0.1;
constexpr double least_own_score = 1e-12;

/// The strangest evidence, and whatever else stands out.
std::string unusual_evidence(const std::vector<Deviation>& kinds) {
  constexpr float stands_out = 2;
  std::vector<std::string> unusual;
  std::string channel;
  for (const auto& [evidence, deviations] : kinds) {
    const std::string text = fmt::format("{} {:+.1f} SD", evidence, deviations);
    if (unusual.empty() || deviations >= stands_out) {
      unusual.push_back(text);
    } else if (evidence.starts_with(image_kind)) {
      channel = " No one channel stands out.";
    }
  }
  return fmt::format("Unusual: {}.{}", fmt::join(unusual, "; "), channel);
}

}  // namespace

Judge::Judge(const std::optional<Calibration>& calibration, double false_alarm_rate) {
  if (!calibration) return;
  calibration_ = &*calibration;
  const std::vector<float>& scores = calibration->scores;
  std::vector<double> sample(scores.size());
  std::ranges::transform(scores, sample.begin(), [&](float score) { return to_tail(score); });
  const bool combined = calibration->reference.has_value();
  const Tail& tail =
      tail_.emplace(sample, combined ? least_combined_deviation : least_log_deviation);
  const double threshold = tail.threshold(false_alarm_rate);
  summary_ = {scores, false_alarm_rate, tail.rate_interval(false_alarm_rate),
              static_cast<float>(combined ? threshold : std::min(std::exp(threshold), 1e30)),
              calibration->high_uncertainty};
}

double Judge::to_tail(float score) const {
  return calibration_->reference ? score : std::log(std::max<double>(score, least_own_score));
}

ScoreRow Judge::operator()(const Case& scan, const Findings& findings) const {
  ScoreRow row{scan.info.id, scan.info.collection, scan.label, findings.scores};
  // Any reason at all withholds trust.
  std::vector<std::string> reasons = faults_of(scan, findings);
  if (tail_ && summary_) {
    auto [score, kinds] = calibration_->assess(findings);
    require(std::isfinite(score), "Case {}: its score is not finite. Calibrate the model again.",
            row.id);
    const double p_value = tail_->p_value(to_tail(score));
    if (p_value <= summary_->false_alarm_rate) {
      reasons.push_back(findings.own_score
                            ? fmt::format("Unusually high: {}.", findings.own_score->name)
                            : unusual_evidence(kinds));
    }
    row.verdict = {score, p_value, reasons.empty(), std::move(kinds)};
  } else {
    reasons.emplace_back(uncalibrated);
  }
  row.reason = fmt::to_string(fmt::join(reasons, " "));
  return row;
}

std::string Judge::description() const {
  if (!summary_) return uncalibrated;
  const auto [low, high] = summary_->rate_interval;
  return fmt::format(
      "Verdicts rest on {} calibration case{}. The false-alarm rate is set to {:.3g}%; with 90% "
      "confidence it lies between {:.1f}% and {:.1f}%.",
      summary_->scores.size(), summary_->scores.size() == 1 ? "" : "s",
      100 * summary_->false_alarm_rate, 100 * low, 100 * high);
}

}  // namespace vqood
