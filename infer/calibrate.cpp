#include "infer/calibrate.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <numeric>

#include "data/survey.hpp"
#include "infer/read_ahead.hpp"
#include "infer/scorer.hpp"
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

/// A case in which nothing was found is never trusted, and says nothing of those that may be.
void prefer_found(std::vector<Findings>& cases, std::size_t least) {
  const auto lost = std::ranges::count_if(cases, &Findings::found_nothing);
  if (cases.size() - lost < least) return;
  std::erase_if(cases, [](const Findings& findings) { return findings.found_nothing; });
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
  std::vector<Findings> observed;
  Scorer scorer(model, compute);
  for_each_scan(cases, model.task, "Measuring training cases", [&](const Case& scan) {
    model.trained_on.insert(image_checksum(scan));
    observed.emplace_back(scorer.score(scan)).maps = {};
  });
  prefer_found(observed, Reference::least_cases);
  return observed;
}

/// Each one's uncertainty map is reduced to one high value.
std::vector<Findings> observe_unseen(const Model& model, const Compute& compute,
                                     const std::vector<CaseRef>& cases) {
  std::vector<Findings> observed;
  std::set<std::string> known = model.trained_on;
  Scorer scorer(model, compute, Scorer::Output::maps);
  for_each_scan(cases, model.task, "Calibrating", [&](const Case& scan) {
    if (!known.insert(image_checksum(scan)).second) return;
    Maps& maps = observed.emplace_back(scorer.score(scan)).maps;
    maps = {.uncertainty = {high_value(std::move(maps.uncertainty))}};
  });
  if (observed.size() < cases.size()) {
    spdlog::info("Left out {} of {} cases, which were trained on or came twice.",
                 cases.size() - observed.size(), cases.size());
  }
  prefer_found(observed, 1);
  return observed;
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

  const std::vector<Findings> unseen = observe_unseen(model, compute, others);
  if (unseen.empty()) return "it takes cases that it was not trained on";
  for (const Findings& findings : unseen) {
    calibration.scores.push_back(calibration.assess(findings).score);
    calibration.high_uncertainty +=
        findings.maps.uncertainty.front() / static_cast<float>(unseen.size());
  }
  // So that no score can be traced to its case.
  std::ranges::sort(calibration.scores);
  model.calibration = std::move(calibration);
  spdlog::info(Judge(model.calibration).description());
  return std::nullopt;
}

}  // namespace vqood
