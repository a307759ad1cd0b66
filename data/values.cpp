#include "data/values.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "data/limits.hpp"
#include "support/error.hpp"

namespace vqood {

namespace {

/// The extreme value, if any lies outside a range. NaN and infinity are refused on the spot.
std::optional<float> find_outside(std::span<const float> values, float low, float high,
                                  const Volume& volume) {
  // A sum has no early exit, so the compiler vectorises the pass that sound data takes.
  unsigned bounds_met = 0;
  for (const float value : values) bounds_met += (value >= low ? 1 : 0) + (value <= high ? 1 : 0);
  if (bounds_met == 2 * values.size()) return std::nullopt;
  require(std::ranges::all_of(values, [](float value) { return std::isfinite(value); }),
          "{}: it holds NaN or infinity. Replace such voxels with 0 (numpy.nan_to_num).",
          volume.where());
  const auto [least, greatest] = std::ranges::minmax(values);
  return greatest > high ? greatest : least;
}

}  // namespace

void require_intensities(std::span<const float> values, const Volume& volume) {
  if (const auto stray =
          find_outside(values, limits::lowest_intensity, limits::highest_intensity, volume)) {
    fail(
        "{}: it holds the value {:g}, which looks like a raw scanner intensity. Normalise the "
        "image to about 0-1.",
        volume.where(), *stray);
  }
}

void require_mask(std::span<const float> values, const Volume& volume) {
  constexpr float largest = std::numeric_limits<float>::max();
  find_outside(values, -largest, largest, volume);
}

void require_classes(std::span<const float> values, int classes, const Volume& volume) {
  if (const auto stray = find_outside(values, 0, static_cast<float>(classes - 1), volume)) {
    fail("{}: it holds the class {:g}. Number the classes from 0, the background, to at most {}.",
         volume.where(), *stray, classes - 1);
  }
  const auto is_fraction = [](float value) {
    return value != static_cast<float>(static_cast<int>(value));
  };
  require(std::ranges::count_if(values, is_fraction) == 0,
          "{}: it holds fractions, which are no classes. Resample masks by nearest neighbour.",
          volume.where());
}

}  // namespace vqood
