#include "train/fingerprint.hpp"

#include <array>
#include <mutex>
#include <vector>

#include "data/case.hpp"
#include "data/each_case.hpp"
#include "support/checksum.hpp"
#include "support/progress.hpp"

namespace vqood {

std::string fingerprint(const Cohort& cohort, const Task& task) {
  std::vector<std::string> cases(cohort.case_ids().size());
  Progress progress("Summing cases", cases.size());
  std::mutex mutex;
  for_each_case(cohort, [&](std::size_t index) {
    const Case read = read_case(cohort, cohort.case_ids()[index], task);
    const Extent& extent = read.extent;
    Checksum sum;
    sum.add(read.info.id, read.info.patient, read.info.split, read.slices.input, read.slices.target,
            std::array{extent.slices, extent.height, extent.width});
    cases[index] = sum.text();
    const std::scoped_lock lock(mutex);
    progress.advance();
  });
  Checksum sum;
  sum.add(task.dwi_recipe, task.in_plane_spacing.value_or(std::array<double, 2>{}));
  for (const std::string& text : cases) sum.add(text);
  return sum.text();
}

}  // namespace vqood
