#include "infer/verdict/reference.hpp"

#include <doctest/doctest.h>

#include <algorithm>

#include "infer/verdict/tail.hpp"
#include "support/error.hpp"
#include "support/random.hpp"

namespace vqood {
namespace {

/// All of its evidence grows with its size.
Findings case_of(float size, Random& random) {
  const auto profile = [&](int length) {
    std::vector<float> values(length);
    std::ranges::generate(values, [&] { return size + random.normal(); });
    return values;
  };
  return {.evidence = {{"image", {1, 0, {{"left", profile(8)}, {"right", profile(30)}}}},
                       {"distance", {1, 1, {{"only", {std::exp(size + random.normal())}}}}}},
          .context = {size}};
}

Reference fit_to(int count, Random& random) {
  std::vector<Findings> training(count);
  std::ranges::generate(training, [&] { return case_of(random.uniform(-2, 2), random); });
  return Reference::fit(training);
}

Spread scores_at(const Reference& reference, float size, Random& random) {
  std::vector<double> scores(400);
  std::ranges::generate(scores, [&] { return reference.assess(case_of(size, random)).score; });
  return Spread::of(scores);
}

TEST_CASE("unseen cases score like the training cases, whatever their context") {
  Random random{1};
  // The first has fewer cases than dimensions, which only cross-fitting survives.
  for (const int count : {25, 400}) {
    const Reference reference = fit_to(count, random);
    for (const float size : {-1.5F, 0.0F, 1.5F}) {
      INFO(count, " cases, size ", size);
      const auto [mean, deviation] = scores_at(reference, size, random);
      CHECK(std::abs(mean) < (count < 100 ? 1 : 0.3));
      CHECK(deviation == doctest::Approx(1).epsilon(0.3));
    }
  }
}

TEST_CASE("a context beyond the training cases' explains nothing more") {
  Random random{2};
  CHECK(scores_at(fit_to(100, random), 8, random).mean > 4);
}

TEST_CASE("signs of harm rank the cases that are unlike, and leave ordinary ones alone") {
  Random random{4};
  std::vector<Findings> training(100);
  const auto with = [](float image, float doubt) {
    return Findings{.evidence = {{"image", {1, 0, {{"", {std::exp(image)}}}}},
                                 {"doubt", {0, 1, {{"", {std::exp(doubt)}}}}}}};
  };
  std::ranges::generate(training, [&] { return with(random.normal(), random.normal()); });
  const Reference reference = Reference::fit(training);
  const auto score = [&](float image, float doubt) {
    return reference.assess(with(image, doubt)).score;
  };
  CHECK(score(0, 5) == score(0, 0));
  CHECK(score(5, 5) > score(10, 0));
  CHECK(score(10, -5) > score(5, -5));
  CHECK(score(5, -5) > 3);
}

TEST_CASE("the part that is off is named, also after saving") {
  Random random{3};
  const Reference reference = fit_to(100, random);
  Findings findings = case_of(0, random);
  findings.evidence["image"].parts["left"][2] += 20;
  const Strangeness strangeness = Reference::load(reference.save()).value().assess(findings);
  CHECK(strangeness.kinds.front().evidence == "image (left)");
  CHECK(strangeness.score > 3);
  CHECK(strangeness.score == reference.assess(findings).score);

  findings.evidence["image"].parts["left"].pop_back();
  CHECK_THROWS_AS(std::ignore = reference.assess(findings), Error);
}

}  // namespace
}  // namespace vqood
