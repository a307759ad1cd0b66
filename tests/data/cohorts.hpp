#pragma once

#include <filesystem>
#include <functional>
#include <initializer_list>
#include <string>
#include <vector>

#include "data/cohort_writer.hpp"
#include "data/task.hpp"

namespace vqood::test {

/// A cohort file in the temporary folder, removed at the end of the test.
class CohortFile {
 public:
  explicit CohortFile(const std::vector<CaseRecord>& cases);
  CohortFile(const CohortFile&) = delete;
  CohortFile& operator=(const CohortFile&) = delete;
  ~CohortFile();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// Random `t2w` and `adc`, exact in float16. `gland` covers the first half of every slice but the
/// first, and `lesion` the first pixel of the last slice.
CaseRecord small_case(const std::string& id, Extent extent = {3, 10, 12});

/// The task that fits small_case().
Task lesion_task();

/// Checks that `work` fails with a message that holds every one of `words`.
void check_fails(const std::function<void()>& work, std::initializer_list<std::string> words);

}  // namespace vqood::test
