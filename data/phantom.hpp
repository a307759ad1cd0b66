#pragma once

#include <cstdint>
#include <filesystem>

#include "data/cohort_writer.hpp"

namespace vqood {

/// How a synthetic scan departs from the standard protocol.
enum class Shift : std::uint8_t { none, endorectal_coil, b_values, low_resolution_dwi };

struct PhantomOptions {
  int cases = 40;
  int shifted = 0;  ///< Cases for each of the three shifts.
  int size = 240;   ///< Pixels across a field of view of 120 mm.
  int slices = 30;
  std::uint64_t seed = 0;
};

/// A synthetic biparametric MRI case. The patient depends only on the seed, the shift and `index`;
/// those with an odd index have cancer.
CaseRecord phantom_case(const PhantomOptions& options, Shift shift, int index);

void write_phantom_cohort(const std::filesystem::path& path, const PhantomOptions& options);

}  // namespace vqood
