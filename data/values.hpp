#pragma once

#include <span>

#include "data/volume.hpp"

namespace vqood {

// Each fails unless `values`, which come from `volume`, are fit for their use.

void require_intensities(std::span<const float> values, const Volume& volume);
void require_mask(std::span<const float> values, const Volume& volume);
void require_classes(std::span<const float> values, int classes, const Volume& volume);

}  // namespace vqood
