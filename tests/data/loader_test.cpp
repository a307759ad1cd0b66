#include "data/loader.hpp"

#include <doctest/doctest.h>

#include <algorithm>

#include "data/case.hpp"
#include "data/lru_cache.hpp"
#include "support/random.hpp"
#include "tests/data/cohorts.hpp"

namespace vqood::test {
namespace {

std::vector<CaseRecord> mixed_cases() {
  std::vector cases{small_case("a", {3, 10, 12}), small_case("b", {4, 16, 16}), small_case("c"),
                    small_case("raw")};
  cases[2].masks.erase("lesion");
  cases[3].images["t2w"].back() = 900;
  return cases;
}

/// Slices of the sound cases in a random order, with repeats.
std::vector<SliceRef> random_slices(int count) {
  Random random{1};
  std::vector<SliceRef> slices(count);
  for (SliceRef& ref : slices) {
    ref.case_index = static_cast<int>(random.below(3));
    ref.slice = static_cast<int>(random.below(3));
    ref.has_target = ref.case_index != 2;
  }
  return slices;
}

std::vector<Batch> drain(Loader& loader, Pass pass) {
  loader.start(std::move(pass));
  std::vector<Batch> batches;
  while (const Batch* batch = loader.next()) batches.push_back(*batch);
  return batches;
}

bool same(const SliceView& a, const SliceView& b) {
  return std::ranges::equal(a.input, b.input) && std::ranges::equal(a.frame, b.frame) &&
         std::ranges::equal(a.gland, b.gland) && std::ranges::equal(a.target, b.target);
}

struct Loading {
  CohortFile file{mixed_cases()};
  Cohort cohort{file.path()};
  Loader loader{cohort, lesion_task(), 16, 16, 3};
};

TEST_CASE_FIXTURE(Loading,
                  "batches hold the slices in order, and the last is filled with padding") {
  const std::vector<SliceRef> slices = random_slices(30);
  std::vector<Batch> batches = drain(loader, {slices, 4});
  REQUIRE(batches.size() == 8);
  for (int i = 0; i < 30; ++i) {
    Case whole = read_case(cohort, cohort.case_ids()[slices[i].case_index], lesion_task());
    CHECK(same(batches[i / 4].slice(i % 4), whole.slices.slice(slices[i].slice)));
  }
  CHECK(same(batches[7].slice(3), blank_batch(lesion_task(), 1, 16, 16).slice(0)));
  CHECK(loader.next() == nullptr);
  CHECK(drain(loader, {}).empty());
}

TEST_CASE_FIXTURE(Loading, "augmented batches depend on the key and not on the threads") {
  Loader single(cohort, lesion_task(), 16, 16, 1);
  const std::vector<Batch> batches = drain(single, {random_slices(200), 7, 5});
  CHECK(batches == drain(loader, {random_slices(200), 7, 5}));
  CHECK(batches != drain(loader, {random_slices(200), 7, 6}));
  const std::vector<Batch> repeats = drain(loader, {std::vector<SliceRef>(2), 1, 5});
  CHECK(repeats[0] != repeats[1]);
}

TEST_CASE_FIXTURE(Loading, "an abandoned pass leaves no trace") {
  const std::vector<Batch> expected = drain(loader, {random_slices(9), 2});
  for (int taken = 0; taken < 50; ++taken) {
    loader.start({random_slices(300), 1 + taken % 3, 1});
    for (int i = 0; i < taken; ++i) loader.next();
    CHECK(drain(loader, {random_slices(9), 2}) == expected);
  }
  loader.start({random_slices(300), 4});  // The loader ends in the middle of this one.
}

TEST_CASE_FIXTURE(Loading, "a worker's failure surfaces with its own batch") {
  loader.start({{{0, 0}, {3, 2}, {0, 3}, {1, 0}}, 1});
  CHECK(loader.next() != nullptr);
  check_fails([&] { loader.next(); }, {"'raw'", "'t2w'", "900"});
  check_fails([&] { loader.next(); }, {"'a'", "no slice 3"});
  CHECK(loader.next() != nullptr);
}

TEST_CASE("the cache drops the least recently used values to keep to its capacity") {
  LruCache<char, std::size_t> cache(10, [](const std::size_t& value) { return value; });
  std::string made;
  for (const char key : std::string("abacab")) {
    cache.get(key, [&] {
      made += key;
      return std::size_t{4};
    });
  }
  CHECK(made == "abcb");
  CHECK(*cache.get('z', [] { return std::size_t{11}; }) == 11);
}

}  // namespace
}  // namespace vqood::test
