#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "data/survey.hpp"
#include "support/random.hpp"

namespace vqood {

/// Draws `count` slices in random order, none of them again before all have been drawn.
std::vector<SliceRef> draw(std::span<const SliceRef> slices, std::size_t count, Random& random);

/// Draws so that the target is learned although it is rare: half of the slices show it, and most of
/// the others show at least the gland.
std::vector<SliceRef> draw_balanced(std::span<const SliceRef> slices, std::size_t count,
                                    Random& random);

/// At most `count` slices, the same ones each time. Half show the target, as far as there are some.
std::vector<SliceRef> thin_out(std::span<const SliceRef> slices, std::size_t count);

/// The whole number of batches that is nearest to `slices`, and at least one, in slices.
std::size_t in_whole_batches(std::size_t slices, int batch);

}  // namespace vqood
