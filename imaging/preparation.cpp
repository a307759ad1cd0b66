#include "imaging/preparation.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "data/limits.hpp"
#include "support/error.hpp"

namespace vqood {

bool Preparation::has(const std::string& channel) const {
  return std::ranges::count(channels, channel) > 0;
}

std::string Preparation::describe() const {
  const char* const registered = registration ? ", registered" : ", not registered";
  return fmt::format("{}{} on {} x {} x {} voxels of {:g} mm{}", fmt::join(channels, ", "),
                     has("dwi") ? fmt::format(" ({})", dwi_recipe) : "", extent.slices,
                     extent.height, extent.width, fmt::join(spacing, " x "),
                     needs_diffusion() ? registered : "");
}

Preparation preparation_for(const Task& task, const std::string& model) {
  for (const std::string& channel : task.channels) {
    require(std::ranges::count(study_channels, channel) > 0,
            "{}: it reads the channel '{}', but a study gives only {}. Use another model, or a "
            "cohort file.",
            model, channel, fmt::join(study_channels, ", "));
  }
  Preparation preparation{.channels = task.channels, .registration = task.registration};
  if (!task.dwi_recipe.empty()) preparation.dwi_recipe = task.dwi_recipe;
  auto& [slices, height, width] = preparation.extent;
  const auto respace = [&](int axis, int& voxels, double spacing) {
    const double same_length = std::round(voxels * preparation.spacing[axis] / spacing);
    voxels = static_cast<int>(std::clamp<double>(same_length, 1, limits::image_side));
    preparation.spacing[axis] = spacing;
  };
  if (task.slice_spacing) respace(0, slices, *task.slice_spacing);
  if (task.in_plane_spacing) {
    respace(1, height, task.in_plane_spacing->front());
    respace(2, width, task.in_plane_spacing->back());
  }
  if (task.extent) preparation.extent = *task.extent;
  return preparation;
}

}  // namespace vqood
