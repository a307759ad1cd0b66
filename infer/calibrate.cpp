#include "infer/calibrate.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "data/survey.hpp"
#include "infer/read_ahead.hpp"
#include "infer/scorer.hpp"
#include "infer/verdict/faults.hpp"
#include "infer/verdict/judge.hpp"
#include "support/progress.hpp"

namespace vqood {

namespace {

void for_each_scan(const std::vector<CaseRef>& cases, const Task& task, const std::string& title,
                   const std::function<void(const Case&)>& visit) {
  Progress progress(title, cases.size());
  read_ahead(
      cases.size(), [&](std::size_t i) { return read_case(*cases[i].cohort, cases[i].id, task); },
      [&](const Case& scan) {
        visit(scan);
        progress.advance();
      });
}

/// Leaves out the cases that have faults, unless fewer than `least` would be left.
template <class Observation>
std::vector<Observation> prefer_sound(std::vector<Observation> sound,
                                      const std::vector<Observation>& faulty, std::size_t least) {
  if (sound.size() < least) {
    sound.insert(sound.end(), faulty.begin(), faulty.end());
  } else if (!faulty.empty()) {
    spdlog::info("Left out {} cases that would be flagged whatever their scores.", faulty.size());
  }
  return sound;
}

float high_value(std::vector<float> map) {
  std::erase(map, 0.0F);
  if (map.empty()) return 0;
  const auto high = map.begin() + std::ssize(map) * 99 / 100;
  std::ranges::nth_element(map, high);
  return *high;
}

std::vector<Findings> observe_training(Model& model, const Compute& compute,
                                       const std::vector<CaseRef>& cases) {
  std::vector<Findings> sound;
  std::vector<Findings> faulty;
  Scorer scorer(model, compute);
  for_each_scan(cases, model.task, "Measuring training cases", [&](const Case& scan) {
    model.trained_on.insert(image_checksum(scan));
    Findings findings = scorer.score(scan);
    std::vector<Findings>& kept = faults_of(scan, findings).empty() ? sound : faulty;
    findings.maps = {};
    kept.push_back(std::move(findings));
  });
  return prefer_sound(std::move(sound), faulty, Reference::least_cases);
}

struct Unseen {
  std::string id;
  float score = 0;
  float high_uncertainty = 0;
};

std::vector<Unseen> observe_unseen(const Model& model, const Calibration& calibration,
                                   const Compute& compute, const std::vector<CaseRef>& cases) {
  std::vector<Unseen> sound;
  std::vector<Unseen> faulty;
  std::set<std::string> known = model.trained_on;
  Scorer scorer(model, compute, Scorer::Output::maps);
  for_each_scan(cases, model.task, "Calibrating", [&](const Case& scan) {
    if (scan.info.split == "train" || !known.insert(image_checksum(scan)).second) return;
    const Findings findings = scorer.score(scan);
    (faults_of(scan, findings).empty() ? sound : faulty)
        .push_back({scan.info.id, calibration.assess(findings).score,
                    high_value(findings.maps.uncertainty)});
  });
  if (const std::size_t seen = cases.size() - sound.size() - faulty.size(); seen > 0) {
    spdlog::info("Left out {} of {} cases, which were trained on or came twice.", seen,
                 cases.size());
  }
  return prefer_sound(std::move(sound), faulty, 1);
}

/// Among few cases the highest score sets the threshold, so one stray scan would hide all others.
/// The cases are sorted by their scores, which are in the training cases' standard deviations.
void leave_out_strays(std::vector<Unseen>& cases) {
  constexpr std::size_t enough_for_ranks = 100;
  constexpr float stray_deviations = 6;
  if (cases.size() >= enough_for_ranks) return;
  const float median = cases[(cases.size() - 1) / 2].score;
  // From the lower half, which strays do not reach: a normal's 16th percentile is 1 below.
  const float deviation = std::max(median - cases[cases.size() * 16 / 100].score, 1.0F);
  while (cases.back().score > median + stray_deviations * deviation) {
    spdlog::warn("Warning: left out case {}, whose score of {:.1f} is far above the others'.",
                 cases.back().id, cases.back().score);
    cases.pop_back();
  }
}

}  // namespace

std::vector<CaseRef> all_cases(const std::vector<Cohort>& cohorts) {
  std::vector<CaseRef> cases;
  for (const Cohort& cohort : cohorts) {
    for (const std::string& id : cohort.case_ids()) cases.push_back({&cohort, id});
  }
  return cases;
}

std::optional<std::string> calibrate(Model& model, const Compute& compute,
                                     const std::vector<CaseRef>& training,
                                     const std::vector<CaseRef>& others) {
  std::optional<Calibration> earlier = std::exchange(model.calibration, std::nullopt);
  Calibration calibration;
  if (model.method->score) {
    for_each_scan(training, model.task, "Noting training cases",
                  [&](const Case& scan) { model.trained_on.insert(image_checksum(scan)); });
  } else if (earlier && training.empty()) {
    calibration.reference = std::move(earlier->reference);
  } else if (const auto observed = observe_training(model, compute, training);
             observed.size() >= Reference::least_cases) {
    calibration.reference = Reference::fit(observed);
  } else {
    return fmt::format("it takes {} of its training cases, or more", Reference::least_cases);
  }

  std::vector<Unseen> unseen = observe_unseen(model, calibration, compute, others);
  if (unseen.empty()) return "it takes cases that it was not trained on";
  // Sorted also so that no score in the model file can be traced to its case.
  std::ranges::sort(unseen, {}, &Unseen::score);
  if (calibration.reference) leave_out_strays(unseen);
  for (const Unseen& one : unseen) {
    calibration.scores.push_back(one.score);
    calibration.high_uncertainty += one.high_uncertainty / static_cast<float>(unseen.size());
  }
  model.calibration = std::move(calibration);
  spdlog::info(Judge(model.calibration).description());
  return std::nullopt;
}

}  // namespace vqood
