#include "data/outliers.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <set>

#include "data/loader.hpp"
#include "tests/data/cohorts.hpp"

namespace vqood::test {
namespace {

using namespace outliers;

TEST_CASE("the six are equally likely, and their lengths scale with the image") {
  std::array<int, std::variant_size_v<Outlier>> counts{};
  std::set<Offset> patches;
  std::set<std::size_t> swaps;
  std::set<int> sides;
  std::array<float, 2> longest{};
  Random random{1};
  for (int i = 0; i < 6000; ++i) {
    const Outlier outlier = draw_outlier({1, 120, 480}, 1, random);
    ++counts.at(outlier.index());
    if (const auto* swap = std::get_if<Swap>(&outlier)) {
      patches.insert(swap->patch);
      swaps.insert(swap->corners.size());
    } else if (const auto* elastic = std::get_if<Elastic>(&outlier)) {
      sides.insert(elastic->side);
      for (const auto& [down, across] : elastic->shifts)
        longest = {std::max(longest[0], down), std::max(longest[1], across)};
    }
  }
  CHECK(std::ranges::min(counts) > 900);
  CHECK(patches == std::set<Offset>{{15, 60}, {20, 80}, {25, 100}, {30, 120}, {35, 140}});
  CHECK(swaps == std::set<std::size_t>{2, 3, 4, 5, 6});
  CHECK(sides == std::set{10, 12, 14, 16, 18});
  CHECK(longest[0] == doctest::Approx(20).epsilon(0.01));
  CHECK(longest[1] == doctest::Approx(80).epsilon(0.01));
}

TEST_CASE("an image of a few pixels keeps to its place") {
  Random random{2};
  for (int i = 0; i < 1000; ++i) {
    const Extent extent{1, 1 + i % 5, 1 + i / 5 % 5};
    Batch batch = blank_batch({.kind = TaskKind::segmentation, .channels = {"t2w"}}, 1, 8, 8);
    for (int row = 0; row < extent.height; ++row)
      std::fill_n(&batch.input[8UL * row], extent.width, 1);
    const Batch before = batch;
    make_outlier(draw_outlier(extent, 1, random), extent, batch.slice(0));
    CHECK(batch == before);
  }
}

TEST_CASE("the loader makes outliers of the slices that the pass names, on any threads") {
  const CohortFile file({small_case("a", {3, 14, 12})});
  const Cohort cohort(file.path());
  const auto first_batch = [&](const Pass& pass, int threads) {
    Loader loader(cohort, lesion_task(), 16, 16, threads);
    loader.start(pass);
    return *loader.next();
  };
  for (const auto augmentation :
       {std::optional<std::uint64_t>(), std::optional<std::uint64_t>(3)}) {
    const std::vector<SliceRef> slices(7, {.case_index = 0, .slice = 1, .has_target = true});
    Batch plain = first_batch({slices, 9, augmentation}, 1);
    Batch mixed = first_batch({slices, 9, augmentation, 3, 5}, 1);
    CHECK(mixed == first_batch({slices, 9, augmentation, 3, 5}, 3));
    CHECK(mixed != first_batch({slices, 9, augmentation, 3, 6}, 1));
    CHECK(mixed.outlier == std::vector<float>{0, 0, 1, 0, 0, 1, 0, 0, 0});
    CHECK(mixed.frame == plain.frame);
    for (int i = 0; i < std::ssize(slices); ++i) {
      const bool is_outlier = mixed.outlier[i] != 0;
      CHECK(std::ranges::equal(mixed.slice(i).input, plain.slice(i).input) != is_outlier);
      CHECK((std::ranges::max(mixed.slice(i).target) == unknown_class) == is_outlier);
    }
  }
}

}  // namespace
}  // namespace vqood::test
