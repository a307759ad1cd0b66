#include "tests/data/cohorts.hpp"

#include <doctest/doctest.h>
#include <unistd.h>

#include <algorithm>

#include "support/error.hpp"
#include "support/random.hpp"

namespace vqood::test {

CohortFile::CohortFile(const std::vector<CaseRecord>& cases) {
  static int files = 0;
  path_ =
      std::filesystem::temp_directory_path() / fmt::format("cohort-{}-{}.h5", getpid(), ++files);
  CohortWriter writer(path_);
  for (const CaseRecord& record : cases) writer.add(record);
  writer.commit();
}

CohortFile::~CohortFile() {
  std::filesystem::remove(path_);
}

CaseRecord small_case(const std::string& id, Extent extent) {
  CaseRecord record{.info = {.id = id}, .extent = extent};
  Random random{std::hash<std::string>{}(id)};
  for (const char* name : {"t2w", "adc"}) {
    std::generate_n(std::back_inserter(record.images[name]), extent.voxels(),
                    [&] { return static_cast<float>(random.below(1024)) / 1024; });
  }
  const std::size_t pixels = extent.slice_pixels();
  for (std::size_t i = 0; i < extent.voxels(); ++i) {
    record.masks["gland"].push_back(i >= pixels && i % pixels < pixels / 2 ? 255 : 0);
    record.masks["lesion"].push_back(i == extent.voxels() - pixels ? 3 : 0);
  }
  return record;
}

Task lesion_task() {
  return {.kind = TaskKind::lesion, .channels = {"t2w", "adc"}, .target = "lesion"};
}

void check_fails(const std::function<void()>& work, std::initializer_list<std::string> words) {
  std::string message = "it did not fail";
  try {
    work();
  } catch (const Error& error) {
    message = error.what();
  }
  for (const std::string& word : words) {
    CHECK_MESSAGE(message.find(word) != std::string::npos, "'", word, "' is not in: ", message);
  }
}

}  // namespace vqood::test
