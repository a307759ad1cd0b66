#include "data/case.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <fstream>
#include <limits>

#include "tests/data/cohorts.hpp"

namespace vqood::test {
namespace {

Case read(const CaseRecord& record, const Task& task = lesion_task()) {
  const CohortFile file({record});
  return read_case(Cohort(file.path()), record.info.id, task);
}

void check_refused(const CaseRecord& record, std::initializer_list<std::string> words,
                   const Task& task = lesion_task()) {
  check_fails([&] { read(record, task); }, words);
  check_fails([&] { read(record, task); }, {".h5: case '" + record.info.id + "'"});
}

TEST_CASE("a case is laid out channels last and padded at the far ends") {
  const CaseRecord record = small_case("a", {3, 10, 20});
  const Batch batch = read(record).slices;
  REQUIRE(std::array{batch.slices, batch.height, batch.width, batch.channels} ==
          std::array{3, 16, 32, 3});
  Batch expected = blank_batch(lesion_task(), 3, 16, 32);
  for (std::size_t i = 0; i < record.extent.voxels(); ++i) {
    const std::size_t pixel = (i / 200 * 16 + i / 20 % 10) * 32 + i % 20;
    expected.input[3 * pixel] = record.images.at("t2w")[i];
    expected.input[3 * pixel + 1] = record.images.at("adc")[i];
    expected.input[3 * pixel + 2] = expected.gland[pixel] = record.masks.at("gland")[i] > 0;
    expected.frame[pixel] = 1;
    expected.target[pixel] = record.masks.at("lesion")[i] > 0;
  }
  CHECK(batch == expected);
}

TEST_CASE("the label and the lesion mask decide whether the target is known") {
  enum class Mask { absent, empty, drawn };
  struct Row {
    std::optional<int> stated;
    Mask mask;
    std::optional<int> label;
    bool has_target;
  };
  for (const Row& row : {Row{{}, Mask::absent, {}, false}, Row{{}, Mask::empty, 0, true},
                         Row{{}, Mask::drawn, 1, true}, Row{0, Mask::absent, 0, true},
                         Row{0, Mask::drawn, 0, true}, Row{1, Mask::absent, 1, false},
                         Row{1, Mask::empty, 1, false}, Row{1, Mask::drawn, 1, true}}) {
    CaseRecord record = small_case("a");
    record.info.label = row.stated;
    if (row.mask == Mask::empty) std::ranges::fill(record.masks["lesion"], 0);
    if (row.mask == Mask::absent) record.masks.erase("lesion");
    const Case got = read(record);
    CHECK(got.label == row.label);
    CHECK(got.has_target == row.has_target);
    CHECK(got.slices.target.front() == (row.has_target ? 0 : unknown_class));
  }
}

TEST_CASE("the segmentation task reads classes, no gland, and still knows the label") {
  CaseRecord record = small_case("a");
  record.masks["heart"] = record.masks["lesion"];
  Task task{.kind = TaskKind::segmentation, .channels = {"adc"}, .target = "heart", .classes = 4};
  const Case got = read(record, task);
  CHECK(got.slices.channels == 1);
  CHECK(got.slices.gland.empty());
  CHECK(std::ranges::max(got.slices.target) == 3);
  CHECK(got.label == 1);

  task.classes = 3;
  check_refused(record, {"'heart'", "class 3"}, task);
  record.masks.erase("heart");
  CHECK_FALSE(read(record, task).has_target);
  record.images["heart"] = record.images["t2w"];
  check_refused(record, {"'heart'", "fractions"}, task);
}

TEST_CASE("intensities may overshoot, but must be normalised and finite") {
  CaseRecord record = small_case("a");
  std::vector<float>& adc = record.images["adc"];
  adc[0] = -0.5F;
  adc[1] = 2.5F;
  CHECK(read(record).slices.input[4] == 2.5F);
  adc.back() = 1200;
  check_refused(record, {"'adc'", "1200", "Normalise"});
  adc.back() = std::numeric_limits<float>::quiet_NaN();
  check_refused(record, {"'adc'", "NaN"});
  std::ranges::fill(adc, 0.002F);
  check_refused(record, {"'adc'", "physical units"});
  std::ranges::fill(adc, 0.0F);
  CHECK_NOTHROW(read(record));
}

TEST_CASE("a case that does not fit the task is refused") {
  CaseRecord record = small_case("a");
  Task task = lesion_task();
  SUBCASE("a missing channel") {
    record.images.erase("adc");
    check_refused(record, {"'adc' is missing", "gland, lesion, t2w"});
  }
  SUBCASE("no gland") {
    std::ranges::fill(record.masks["gland"], 0);
    check_refused(record, {"'gland'", "empty in every slice"});
    record.masks.erase("gland");
    check_refused(record, {"'gland' is missing"});
  }
  SUBCASE("another recipe") {
    task.dwi_recipe = "high-b";
    check_refused(record, {"'b2000'", "'high-b'"}, task);
  }
  SUBCASE("another stated spacing") {
    task.in_plane_spacing = {0.5, 0.5};
    CHECK_NOTHROW(read(record, task));
    record.info.spacing = {3.6, 0.5001, 0.4999};
    CHECK_NOTHROW(read(record, task));
    record.info.spacing = {3, 0.5, 0.625};
    check_refused(record, {"0.5 x 0.625", "Resample"}, task);
  }
  SUBCASE("a label that is not 0 or 1") {
    record.info.label = 4;
    check_refused(record, {"'label'"});
  }
}

TEST_CASE("slices must be the first axis") {
  for (const Extent& extent : {Extent{24, 24, 5}, Extent{24, 5, 24}, Extent{30, 24, 5}}) {
    check_refused(small_case("a", extent), {"'t2w'", "Transpose"});
  }
  CaseRecord record = small_case("a", {20, 16, 16});
  CHECK_NOTHROW(read(record));
  record.info.spacing = {0.5, 0.5, 3};
  check_refused(record, {"[0.5, 0.5, 3]", "Transpose"});
}

TEST_CASE("a file that is no whole cohort is refused") {
  const CohortFile file({small_case("a")});
  const auto open = [&] { const Cohort cohort(file.path()); };
  std::filesystem::resize_file(file.path(), std::filesystem::file_size(file.path()) - 100);
  check_fails(open, {file.path().string(), "truncated"});
  std::ofstream(file.path()) << "case,label\n";
  check_fails(open, {"no HDF5 file"});
  std::filesystem::resize_file(file.path(), 0);
  check_fails(open, {"empty"});
  std::filesystem::remove(file.path());
  check_fails(open, {"no such file"});
  check_fails([] { const Cohort cohort(CohortFile({}).path()); }, {"no cases"});
}

TEST_CASE("a writer that does not commit leaves the old file") {
  const CohortFile file({small_case("old")});
  CohortWriter(file.path()).add(small_case("new"));
  CHECK(Cohort(file.path()).case_ids() == std::vector<std::string>{"old"});
}

}  // namespace
}  // namespace vqood::test
