#include "tools/compare/test_cohort.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <mutex>
#include <set>

#include "data/each_case.hpp"
#include "support/error.hpp"
#include "tools/failure_of.hpp"
#include "train/task_choice.hpp"

namespace vqood {

namespace {

struct Contents {
  std::map<std::string, std::string> ids;  ///< By the checksums of their images.
  std::set<std::string> collections;
  std::string failure;  ///< Of some case, if any.
};

/// Passes over the cases that cannot be read: training and scoring name them.
Contents contents_of(const Cohort& cohort, const Task& task) {
  Contents contents;
  std::mutex mutex;
  for_each_case(cohort, [&](std::size_t index) {
    const std::string& id = cohort.case_ids()[index];
    Case scan;
    const std::string failure = failure_of(id, [&] { scan = read_case(cohort, id, task); });
    const std::string image = image_checksum(scan);
    const std::scoped_lock lock(mutex);
    if (!failure.empty()) {
      contents.failure = std::max(contents.failure, failure);
      return;
    }
    contents.ids[image] = id;
    if (!scan.info.collection.empty()) contents.collections.insert(scan.info.collection);
  });
  require(!contents.ids.empty(), "No case can be used. For one: {}", contents.failure);
  return contents;
}

Task task_of(const TrainingOptions& options, const Cohort& cohort) {
  if (options.detector.empty()) return choose_task(cohort, options.task);
  const Compute compute = open_compute(options.compute);
  return task_for_detector(load_detector(options.detector, *compute.device), options.detector,
                           cohort, options.task);
}

}  // namespace

std::vector<std::string> check_test_cohort(const Cohort& test, const TrainingOptions& training,
                                           const std::vector<std::string>& in_distribution) {
  const Cohort cohort(training.cohort);
  const Task task = task_of(training, cohort);
  const Contents trained = contents_of(cohort, task);
  const Contents tested = contents_of(test, task);
  for (const auto& [image, id] : tested.ids) {
    const auto twin = trained.ids.find(image);
    if (twin == trained.ids.end()) continue;
    fail("{}: it has the same voxels as {}. Take such cases out of either cohort.", test.locate(id),
         cohort.locate(twin->second));
  }
  for (const std::string& name : in_distribution) {
    require(tested.collections.contains(name),
            "{}: no case is of the collection '{}'. It has [{}]. Correct --in-distribution.",
            test.path().string(), name, fmt::join(tested.collections, ", "));
  }
  if (!in_distribution.empty()) return in_distribution;
  std::vector<std::string> shared;
  std::ranges::set_intersection(trained.collections, tested.collections,
                                std::back_inserter(shared));
  return shared;
}

}  // namespace vqood
