#pragma once

#include <filesystem>
#include <vector>

#include "data/grid.hpp"

namespace vqood {

struct Image {
  Grid grid;
  std::vector<float> voxels;  ///< [slices, height, width]
};

/// Reads one volume from a NIfTI, MHA or NRRD file. Any number of threads may call it.
Image read_image(const std::filesystem::path& path);

}  // namespace vqood
