#include <libdeflate.h>
#include <nifti1_io.h>

#include <cstring>
#include <memory>

#include "imaging/studies/image.hpp"
#include "support/files.hpp"

namespace vqood {

namespace {

constexpr std::size_t voxel_offset = sizeof(nifti_1_header) + 4;

/// From a voxel's indices to NIfTI's world, which is RAS.
mat44 affine_of(const Grid& grid) {
  mat44 affine{};
  for (int row = 0; row < 3; ++row) {
    const double sign = row < 2 ? -1 : 1;
    for (int axis = 0; axis < 3; ++axis) {
      affine.m[row][axis] = sign * grid.direction[3 * row + axis] * grid.spacing[axis];
    }
    affine.m[row][3] = sign * grid.origin[row];
  }
  affine.m[3][3] = 1;
  return affine;
}

nifti_1_header header_of(const Grid& grid) {
  const auto [slices, height, width] = grid.extent;
  nifti_1_header header{.sizeof_hdr = sizeof(nifti_1_header),
                        .dim = {3, static_cast<short>(width), static_cast<short>(height),
                                static_cast<short>(slices), 1, 1, 1, 1},
                        .datatype = DT_FLOAT32,
                        .bitpix = 32,
                        .vox_offset = voxel_offset,
                        .scl_slope = 1,
                        .xyzt_units = NIFTI_UNITS_MM,
                        .qform_code = NIFTI_XFORM_SCANNER_ANAT,
                        .sform_code = NIFTI_XFORM_SCANNER_ANAT,
                        .magic = "n+1"};
  const mat44 affine = affine_of(grid);
  nifti_mat44_to_quatern(affine, &header.quatern_b, &header.quatern_c, &header.quatern_d,
                         &header.qoffset_x, &header.qoffset_y, &header.qoffset_z, &header.pixdim[1],
                         &header.pixdim[2], &header.pixdim[3], &header.pixdim[0]);
  std::memcpy(header.srow_x, affine.m[0], sizeof header.srow_x);
  std::memcpy(header.srow_y, affine.m[1], sizeof header.srow_y);
  std::memcpy(header.srow_z, affine.m[2], sizeof header.srow_z);
  return header;
}

}  // namespace

void write_image(const Image& image, const std::filesystem::path& path) {
  PendingFile file(path);
  const nifti_1_header header = header_of(image.grid);
  std::string bytes(voxel_offset, '\0');
  std::memcpy(bytes.data(), &header, sizeof header);
  bytes.append(reinterpret_cast<const char*>(image.voxels.data()),
               image.voxels.size() * sizeof(float));

  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> deflater(
      libdeflate_alloc_compressor(1), libdeflate_free_compressor);
  const std::size_t capacity = libdeflate_gzip_compress_bound(deflater.get(), bytes.size());
  const auto packed = std::make_unique_for_overwrite<char[]>(capacity);
  file.append({packed.get(), libdeflate_gzip_compress(deflater.get(), bytes.data(), bytes.size(),
                                                      packed.get(), capacity)});
  file.commit();
}

}  // namespace vqood
