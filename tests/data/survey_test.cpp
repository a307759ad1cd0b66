#include "data/survey.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <set>

#include "data/split.hpp"
#include "tests/data/cohorts.hpp"

namespace vqood::test {
namespace {

Task choose(const std::vector<CaseRecord>& cases, const TaskRequest& request = {}) {
  return choose_task(Cohort(CohortFile(cases).path()), request);
}

Survey survey(const std::vector<CaseRecord>& cases) {
  const CohortFile file(cases);
  const Cohort cohort(file.path());
  std::size_t visited = 0;
  Survey found = survey_cohort(cohort, choose_task(cohort, {}), 0, [&] { ++visited; });
  CHECK(visited == cases.size());
  return found;
}

/// So many cases of each stratum, from the highest down.
std::vector<SplitCase> strata(int foreground, int empty, int unknown) {
  std::vector<SplitCase> cases;
  for (int i = 0; i < foreground + empty + unknown; ++i) {
    const Stratum lesser = i < foreground + empty ? Stratum::empty_target : Stratum::no_target;
    cases.push_back({{.id = std::to_string(i)}, i < foreground ? Stratum::foreground : lesser});
  }
  return cases;
}

long validating(const std::vector<Side>& sides, int first, int end) {
  return std::count(sides.begin() + first, sides.begin() + end, Side::validation);
}

TEST_CASE("the task follows from the datasets, unless it is overridden") {
  std::vector cases{small_case("a"), small_case("b")};
  cases[0].masks.erase("lesion");
  const Task task = choose(cases);
  CHECK(task.kind == TaskKind::lesion);
  CHECK(task.channels == std::vector<std::string>{"t2w", "adc"});
  CHECK(task.dwi_recipe.empty());
  CHECK(choose(cases, {.kind = TaskKind::segmentation}).target == "gland");
  CHECK(choose(cases, {.target = "lesion"}).kind == TaskKind::segmentation);
  CHECK(choose(cases, {.channels = {"adc"}}).input_channels() == 2);
  check_fails([&] { choose(cases, {.channels = {"t1w"}}); }, {"'t1w'", "adc, gland, lesion, t2w"});
  check_fails([&] { choose(cases, {.channels = {"adc", "adc"}}); }, {"twice"});
  check_fails([&] { choose(cases, {.target = "t2w"}); }, {"both a channel and the target"});

  cases[1].masks.erase("lesion");
  CHECK(choose(cases).kind == TaskKind::segmentation);
  for (CaseRecord& record : cases) record.masks.clear();
  check_fails([&] { choose(cases); }, {"'gland'", "--target"});
  CHECK(choose(cases, {.kind = TaskKind::segmentation}).target == "gland");
}

TEST_CASE("classes are counted over all cases") {
  std::vector cases{small_case("a"), small_case("b")};
  for (CaseRecord& record : cases) record.masks["heart"] = record.masks["lesion"];
  check_fails([&] { choose(cases, {.target = "heart"}); }, {"class 1"});
  cases[0].masks["heart"][0] = 1;
  cases[1].masks["heart"][0] = 5;
  CHECK(choose(cases, {.target = "heart"}).classes == 6);
}

TEST_CASE("a survey describes every slice") {
  std::vector cases{small_case("a", {3, 10, 20}), small_case("b", {2, 17, 12})};
  cases[0].info.split = "train";
  cases[1].masks.erase("lesion");
  const Survey found = survey(cases);
  CHECK(std::array{found.height, found.width} == std::array{32, 32});
  CHECK(std::array{found.training_cases, found.validation_cases} == std::array{1, 1});
  CHECK(found.training == std::vector<SliceRef>{{0, 0, true, false, false},
                                                {0, 1, true, false, true},
                                                {0, 2, true, true, true}});
  CHECK(found.validation ==
        std::vector<SliceRef>{{1, 0, false, false, false}, {1, 1, false, false, true}});
}

TEST_CASE("a survey lists every case that departs from the majority") {
  std::vector cases{small_case("a"), small_case("b"), small_case("c")};
  for (CaseRecord& record : cases) {
    record.images["dwi"] = record.images["adc"];
    record.info.spacing = {3, 0.5, 0.5};
  }
  cases[0].info.dwi_recipe = "high-b";
  cases[1].info.spacing = {3, 0.3, 0.3};
  check_fails([&] { survey(cases); },
              {"2 of 3 cases", "'a': its dwi_recipe", "'b': its in-plane spacing"});
}

TEST_CASE("the split is 80/20 within strata, and depends on the seed alone") {
  std::set<std::vector<Side>> splits;
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const std::vector<Side> sides = split_cases(strata(17, 0, 8), seed, "f");
    CHECK(validating(sides, 0, 17) == 3);
    CHECK(validating(sides, 17, 25) == 2);
    CHECK(sides == split_cases(strata(17, 0, 8), seed, "f"));
    splits.insert(sides);
    CHECK(validating(split_cases(strata(2, 3, 0), seed, "f"), 0, 2) == 1);
    CHECK(split_cases(strata(1, 1, 0), seed, "f") == std::vector{Side::training, Side::validation});
  }
  CHECK(splits.size() > 5);
}

TEST_CASE("a patient stays on one side, the stated one if there is any") {
  std::vector<SplitCase> cases = strata(10, 10, 10);
  for (int i = 0; i < 30; ++i) cases[i].info.patient = "p" + std::to_string(i % 15);
  cases[0].info.split = "val";
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const std::vector<Side> sides = split_cases(cases, seed, "f");
    CHECK(sides[15] == Side::validation);
    CHECK(std::equal(sides.begin(), sides.begin() + 15, sides.begin() + 15));
  }
  cases[15].info.split = "train";
  check_fails([&] { split_cases(cases, 0, "f"); }, {"'15'", "'p0'", "other side"});
}

TEST_CASE("a split that cannot be made is refused") {
  check_fails([] { split_cases(strata(1, 0, 0), 0, "f"); }, {"one patient"});
  std::vector<SplitCase> cases = strata(2, 0, 0);
  for (SplitCase& each : cases) each.info.split = "train";
  check_fails([&] { split_cases(cases, 0, "f"); }, {"no case for validation"});
  cases[1].info.split = "test";
  check_fails([&] { split_cases(cases, 0, "f"); }, {"'test'", "'val'"});
}

}  // namespace
}  // namespace vqood::test
