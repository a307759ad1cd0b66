#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "data/grid.hpp"

namespace vqood {

struct Image {
  Grid grid;
  std::vector<float> voxels;  ///< [slices, height, width]
};

/// Reads one volume from a NIfTI, MHA or NRRD file. Any number of threads may call it. The grid's
/// axes are orthonormal, and a voxel that is not finite reads as 0.
Image read_image(const std::filesystem::path& path);

/// Likewise, all the volumes of a 3D or 4D file. Messages call the file `name`.
std::vector<Image> read_volumes(const std::filesystem::path& path, const std::string& name);

/// Reads the header alone.
Grid read_grid(const std::filesystem::path& path, const std::string& name);

/// Writes a .nii.gz file of float32, compressed for speed.
void write_image(const Image& image, const std::filesystem::path& path);

}  // namespace vqood
