#include "evaluation/sample.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "evaluation/measures.hpp"

namespace vqood::evaluation {

namespace {

/// Undefined where any case was scored without a verdict.
Estimate verdict_share(std::span<const Case> cases, Verdict verdict, bool with_errors) {
  std::size_t hits = 0;
  std::size_t rows = 0;
  std::size_t distinct = 0;
  const Case* last = nullptr;
  for (const Case& item : cases) {
    if (item.verdict == Verdict::none) return {};
    if (item.verdict == Verdict::error && !with_errors) continue;
    hits += item.verdict == verdict;
    ++rows;
    distinct += !last || last->id != item.id;
    last = &item;
  }
  return share(hits, rows, distinct);
}

Collection describe(std::span<const Case> cases) {
  Collection collection{.name = cases.front().collection,
                        .cases = cases.size(),
                        .flagged = verdict_share(cases, Verdict::flagged, false),
                        .trusted = verdict_share(cases, Verdict::trusted, true)};
  for (const Case& item : cases) {
    if (item.verdict != Verdict::error) collection.scores.push_back(item.score);
  }
  collection.errors = cases.size() - collection.scores.size();
  std::ranges::sort(collection.scores);
  return collection;
}

Curve coverage_curve(const std::vector<double>& running) {
  const std::size_t points = std::min<std::size_t>(running.size(), 400);
  Curve curve;
  for (std::size_t i = 1; i <= points; ++i) {
    const std::size_t kept = i * running.size() / points;
    curve.push_back(
        {static_cast<double>(kept) / static_cast<double>(running.size()), running[kept - 1]});
  }
  return curve;
}

/// The figures whose intervals come from the bootstrap.
std::vector<Estimate*> resampled(Figures& figures) {
  std::vector<Estimate*> all{&figures.pooled.auroc,   &figures.pooled.fpr_at_95_tpr,
                             &figures.dice_risk.area, &figures.classification_risk.area,
                             &figures.dice,           &figures.rank_correlation};
  for (Collection& collection : figures.collections) all.push_back(&collection.dice);
  for (Rejection& step : figures.rejections) all.push_back(&step.auc);
  for (Detection& detection : figures.detections) {
    all.insert(all.end(), {&detection.auroc, &detection.fpr_at_95_tpr});
  }
  return all;
}

/// The cases that were scored, ranked once and grouped as the measures need them.
class Sample {
 public:
  Sample(const std::vector<Case>& cases, const std::vector<std::string>& in_distribution);

  [[nodiscard]] Figures figures(const Resampling& resampling) const;

 private:
  struct Group {
    Collection collection;
    Rows rows;
    Rows with_dice;
  };

  void add_to_group(const Case& item, std::uint32_t row);
  void rank();
  [[nodiscard]] Figures measure(const Weights& weights) const;
  [[nodiscard]] RiskCoverage risk(const std::vector<double>& risks, const Rows& rows,
                                  const Weights& weights) const;
  void add_random_rejection(Rejections& rejections, const Resampling& resampling) const;

  std::vector<Case> scored_;
  std::vector<Group> groups_;
  Ranking scores_;
  Rows inliers_;
  Rows outliers_;
  Rows with_dice_;
  std::vector<double> dice_;
  std::vector<double> dice_risks_;
  Ranking dice_risk_ranking_;
  Labelled labelled_;
  Rows classified_;
  std::vector<double> mistakes_;
};

Sample::Sample(const std::vector<Case>& cases, const std::vector<std::string>& in_distribution) {
  for (auto start = cases.begin(); start != cases.end();) {
    const std::span<const Case> members =
        std::ranges::equal_range(cases, start->collection, {}, &Case::collection);
    groups_.push_back({describe(members)});
    groups_.back().collection.in_distribution =
        std::ranges::count(in_distribution, start->collection) > 0;
    for (const Case& item : members) {
      if (item.verdict == Verdict::error) continue;
      add_to_group(item, scored_.size());
      scored_.push_back(item);
    }
    start += std::ssize(members);
  }
  rank();
}

void Sample::add_to_group(const Case& item, std::uint32_t row) {
  Group& group = groups_.back();
  group.rows.push_back(row);
  (group.collection.in_distribution ? inliers_ : outliers_).push_back(row);
  if (item.dice) {
    group.with_dice.push_back(row);
    with_dice_.push_back(row);
  }
  if (item.label && item.prediction) labelled_.rows.push_back(row);
}

void Sample::rank() {
  std::vector<double> scores;
  std::vector<double> predictions;
  for (const Case& item : scored_) {
    scores.push_back(item.score);
    predictions.push_back(item.prediction.value_or(0));
    dice_.push_back(item.dice.value_or(0));
    dice_risks_.push_back(1 - dice_.back());
    labelled_.positive.push_back(item.label == 1);
    mistakes_.push_back((predictions.back() >= 0.5) != (item.label == 1));
  }
  scores_ = Ranking::of(scores);
  dice_risk_ranking_ = Ranking::of(dice_risks_);
  labelled_.predictions = Ranking::of(predictions);
  labelled_.rows = labelled_.predictions.ascending(labelled_.rows);
  outliers_ = scores_.ascending(outliers_);
  with_dice_ = scores_.ascending(with_dice_);
  for (Group& group : groups_) group.rows = scores_.ascending(group.rows);
  if (std::ranges::all_of(predictions, [](double p) { return p >= 0 && p <= 1; })) {
    classified_ = scores_.ascending(labelled_.rows);
  }
}

RiskCoverage Sample::risk(const std::vector<double>& risks, const Rows& rows,
                          const Weights& weights) const {
  const std::vector<double> running = running_risk(scores_, risks, rows, weights);
  if (running.empty()) return {};
  const double sum = std::reduce(running.begin(), running.end());
  return {running.size(), {sum / static_cast<double>(running.size())}, coverage_curve(running)};
}

Figures Sample::measure(const Weights& weights) const {
  const std::vector<int> inliers_below = scores_.weight_below(inliers_, weights);
  Figures figures{
      .pooled = detect(scores_, outliers_, inliers_below, weights),
      .rejections = reject(scores_, labelled_, weights),
      .dice_risk = risk(dice_risks_, with_dice_, weights),
      .classification_risk = risk(mistakes_, classified_, weights),
      .dice = mean(dice_, with_dice_, weights),
      .rank_correlation = rank_correlation(scores_, dice_risk_ranking_, with_dice_, weights)};
  const bool has_reference = std::ranges::any_of(
      groups_, [](const Group& group) { return group.collection.in_distribution; });
  for (const Group& group : groups_) {
    figures.collections.push_back({.dice = mean(dice_, group.with_dice, weights)});
    if (has_reference && !group.collection.in_distribution) {
      figures.detections.push_back(detect(scores_, group.rows, inliers_below, weights));
    }
  }
  return figures;
}

void Sample::add_random_rejection(Rejections& rejections, const Resampling& resampling) const {
  std::vector<Estimate*> estimates;
  for (Rejection& step : rejections) {
    // Every pair of cases is as likely to be kept, so the mean over random rejections is known.
    if (step.positives + step.negatives > 1.5) step.random.value = rejections[0].auc.value;
    estimates.push_back(&step.random);
  }
  if (!rejections[0].auc.value) return;
  const Weights once(scored_.size(), 1);
  add_intervals(estimates, resampling, [&](Random& random) {
    Ranking chance{Rows(scored_.size()), scored_.size()};
    std::iota(chance.ranks.begin(), chance.ranks.end(), 0);
    std::ranges::shuffle(chance.ranks, random.engine());
    Values values;
    for (const Rejection& step : reject(chance, labelled_, once)) values.push_back(step.auc.value);
    return values;
  });
}

Figures Sample::figures(const Resampling& resampling) const {
  const Weights once(scored_.size(), 1);
  Figures figures = measure(once);
  const std::vector<int> inliers_below = scores_.weight_below(inliers_, once);
  figures.pooled.roc = roc_curve(scores_, outliers_, inliers_below);
  auto detection = figures.detections.begin();
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    Collection collection = groups_[i].collection;
    collection.dice = figures.collections[i].dice;
    if (!collection.in_distribution && detection != figures.detections.end()) {
      detection->collection = collection.name;
      detection->roc = roc_curve(scores_, groups_[i].rows, inliers_below);
      ++detection;
    }
    figures.collections[i] = std::move(collection);
  }

  const Bootstrap bootstrap(scored_);
  add_intervals(resampled(figures), resampling, [&](Random& random) {
    Figures trial = measure(bootstrap.draw(random));
    Values values;
    for (const Estimate* estimate : resampled(trial)) values.push_back(estimate->value);
    return values;
  });
  add_random_rejection(figures.rejections, resampling);
  return figures;
}

}  // namespace

Figures measure_cases(const std::vector<Case>& cases,
                      const std::vector<std::string>& in_distribution,
                      const Resampling& resampling) {
  return Sample(cases, in_distribution).figures(resampling);
}

}  // namespace vqood::evaluation
