#include "train/task_choice.hpp"

#include <fmt/ranges.h>

#include "support/error.hpp"

namespace vqood {

namespace {

/// Studies are to be prepared like the cohort, whose cases the verdict will rest on.
void take_preparation(Task& task, const Cohort& cohort) {
  const Task usual = choose_task(cohort, {.kind = task.kind, .channels = {task.channels.front()}});
  // The detector's own is one that every case must have.
  if (!task.in_plane_spacing) task.in_plane_spacing = usual.in_plane_spacing;
  if (usual.slice_spacing) task.slice_spacing = usual.slice_spacing;
  task.extent = usual.extent;
  task.registration = usual.registration;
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
  if (given.task) take_preparation(task, cohort);
  return task;
}

}  // namespace vqood
