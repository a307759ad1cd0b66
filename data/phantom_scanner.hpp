#pragma once

#include <span>
#include <vector>

#include "data/phantom_tissue.hpp"
#include "support/random.hpp"

namespace vqood::phantom {

/// The signal of a T2-weighted spin echo.
float t2_signal(const TissueProperties& tissue);
/// The signal of fat-suppressed diffusion imaging at `b`, in s/mm2.
float diffusion_signal(const TissueProperties& tissue, float b);

/// Images square slices of `size` pixels: measures them on a grid of `matrix` pixels a side, with
/// Rician noise of deviation `noise`, and interpolates them back.
std::vector<float> acquire(std::span<const float> signal, int size, int matrix, float noise,
                           Random& random);

}  // namespace vqood::phantom
