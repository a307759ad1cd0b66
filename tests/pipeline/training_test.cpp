#include <doctest/doctest.h>

#include <algorithm>
#include <map>
#include <set>

#include "infer/dice.hpp"
#include "support/csv.hpp"
#include "train/sampling.hpp"
#include "train/slice_selection.hpp"

namespace vqood {
namespace {

/// Slice i has foreground if i is under `foreground`, and gland if it is under `gland`.
std::vector<SliceRef> slices(int count, int foreground, int gland) {
  std::vector<SliceRef> all(count);
  for (int i = 0; i < count; ++i) all[i] = {0, i, true, i < foreground, i < gland};
  return all;
}

TEST_CASE("a draw repeats no slice before it has taken all") {
  Random random{1};
  std::map<int, int> times;
  for (const SliceRef& slice : draw(slices(10, 0, 0), 25, random)) ++times[slice.slice];
  CHECK(times.size() == 10);
  for (const auto& [slice, count] : times) CHECK((count == 2 || count == 3));
}

TEST_CASE("half of a balanced draw shows the target, however rare it is") {
  Random random{2};
  const std::vector<SliceRef> lesions = draw_balanced(slices(1000, 3, 400), 80, random);
  CHECK(lesions.size() == 80);
  CHECK(std::ranges::count_if(lesions, &SliceRef::has_foreground) == 40);
  CHECK(std::ranges::count_if(lesions, &SliceRef::has_gland) == 70);

  const std::vector<SliceRef> organs = draw_balanced(slices(1000, 3, 0), 80, random);
  CHECK(std::ranges::count_if(organs, &SliceRef::has_foreground) == 40);
  CHECK(draw_balanced(slices(5, 5, 5), 7, random).size() == 7);
}

TEST_CASE("a validation subset keeps rare targets, and repeats no slice") {
  for (const auto& [foreground, expected] : {std::pair(3, 3), {400, 50}, {990, 90}}) {
    const std::vector<SliceRef> kept = thin_out(slices(1000, foreground, 0), 100);
    std::set<int> different;
    for (const SliceRef& slice : kept) different.insert(slice.slice);
    CHECK(different.size() == 100);
    CHECK(std::ranges::count_if(kept, &SliceRef::has_foreground) == expected);
  }
}

TEST_CASE("the hardest tenth is dropped apart among slices with and without a lesion") {
  std::vector<RatedSlice> rated;
  for (const SliceRef& slice : slices(40, 10, 40)) {
    // Every slice with a lesion is harder than any without.
    rated.push_back({slice, static_cast<float>(slice.slice + (slice.has_foreground ? 100 : 0))});
  }
  rated.push_back({{.slice = 40, .has_target = false}, 1e6});
  std::vector<int> dropped;
  const std::vector<SliceRef> kept = without_hardest(rated);
  for (int i = 0; i <= 40; ++i) {
    if (std::ranges::count(kept, i, &SliceRef::slice) == 0) dropped.push_back(i);
  }
  CHECK(dropped == std::vector{9, 37, 38, 39});
}

TEST_CASE("Dice is a mean over the classes that occur, without the padding") {
  Dice dice(4);
  CHECK(dice.value() == 1);
  dice.add(std::vector{1, 1, 0, 2, 3, 0}, std::vector{1, 0, 0, 2, -1, 0});
  CHECK(dice.value() == doctest::Approx((2.0 / 3 + 1) / 2));
}

TEST_CASE("text stays text in a spreadsheet") {
  CHECK(csv_text("case 1") == "case 1");
  CHECK(csv_text("=1+1") == "'=1+1");
  CHECK(csv_text("a,\"b\"") == R"("a,""b""")");
}

}  // namespace
}  // namespace vqood
