#include "train/task_choice.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "data/each_case.hpp"
#include "support/error.hpp"

namespace vqood {

namespace {

using Spacing = std::array<double, 2>;

std::optional<Spacing> commonest_spacing(const Cohort& cohort) {
  std::map<Spacing, int> counts;
  std::mutex mutex;
  for_each_case(cohort, [&](std::size_t index) {
    const auto spacing = cohort.describe(cohort.case_ids()[index]).spacing;
    const std::scoped_lock lock(mutex);
    if (spacing) ++counts[{(*spacing)[1], (*spacing)[2]}];
  });
  if (counts.empty()) return std::nullopt;
  return std::ranges::max_element(counts, {}, &decltype(counts)::value_type::second)->first;
}

}  // namespace

Task task_for_detector(const SavedDetector& given, const std::string& name, const Cohort& cohort,
                       const TaskRequest& request) {
  require(given.task || request.kind,
          "{}: these weights do not record their task. Pass --task lesion or --task segmentation.",
          name);
  Task task = given.task ? *given.task : choose_task(cohort, request);
  require(request.kind.value_or(task.kind) == task.kind &&
              (request.target.empty() || request.target == task.target) &&
              (request.channels.empty() || request.channels == task.channels),
          "{}: this detector finds `{}` in {}. Leave out the --task, --target or --channels that "
          "says otherwise.",
          name, task.target, fmt::join(task.channels, ", "));
  try {
    require_fit(given.detector, task);
  } catch (const Error& error) {
    fail("{}: {}. Check --task, --target and --channels.", name, error.what());
  }
  if (given.task && !task.in_plane_spacing) task.in_plane_spacing = commonest_spacing(cohort);
  return task;
}

}  // namespace vqood
