// ITK reads the headers. The voxels are unpacked here, because ITK's readers are slower and return
// zeros or noise, with no error, for a file that is damaged or cut short.

#include "imaging/studies/image.hpp"

#include <itkMetaImageIO.h>
#include <itkNiftiImageIO.h>
#include <itkNrrdImageIO.h>
#include <nifti1_io.h>

#include <cstdlib>
#include <memory>
#include <mutex>

#include "imaging/studies/geometry.hpp"
#include "imaging/studies/mapped_file.hpp"
#include "imaging/studies/stored_voxels.hpp"
#include "imaging/studies/text.hpp"
#include "imaging/studies/volume_names.hpp"
#include "support/error.hpp"

namespace vqood {

namespace fs = std::filesystem;

namespace {

using Kind = Encoding::Kind;

struct Header {
  Grid grid;
  std::size_t volumes = 1;
  Encoding encoding;
  bool interleaved = false;  ///< Whether a voxel's values in all the volumes lie together.
  fs::path data_file;
  std::size_t start = 0;  ///< Of the data, in that file.
  bool compressed = false;
  std::size_t skip = 0;  ///< What comes before the voxels in the data, once unpacked.
};

Kind kind_of(itk::IOComponentEnum type) {
  using enum itk::IOComponentEnum;
  if (type == FLOAT || type == DOUBLE) return Kind::floating;
  const bool has_sign =
      type == CHAR || type == SHORT || type == INT || type == LONG || type == LONGLONG;
  return has_sign ? Kind::signed_integer : Kind::unsigned_integer;
}

Header read_with(itk::ImageIOBase& io, const fs::path& path, const std::string& name) {
  try {
    io.SetFileName(path.string());
    io.ReadImageInformation();
  } catch (const std::exception&) {  // ITK's message has the whole path, which may name a patient.
    fail("{} has a damaged header, or is not what its extension says. Write it again.", name);
  }
  const unsigned dimensions = io.GetNumberOfDimensions();
  require(dimensions == 3 || (dimensions == 4 && io.GetNumberOfComponents() == 1),
          "{} is neither a 3D volume nor a 4D series of them.", name);
  Header header{.volumes = dimensions == 4 ? io.GetDimensions(3) : io.GetNumberOfComponents(),
                .encoding = {kind_of(io.GetComponentType()), io.GetComponentSize()},
                .interleaved = io.GetNumberOfComponents() > 1,
                .data_file = path};
  const Extent extent = checked_extent(io.GetDimensions(2), io.GetDimensions(1),
                                       io.GetDimensions(0), header.volumes, name);
  Vector3 origin;
  Vector3 spacing;
  std::array<Vector3, 3> axes;
  for (unsigned axis = 0; axis < 3; ++axis) {
    origin[axis] = io.GetOrigin(axis);
    spacing[axis] = std::abs(io.GetSpacing(axis));
    const double sign = io.GetSpacing(axis) < 0 ? -1 : 1;
    for (int i = 0; i < 3; ++i) axes[axis][i] = sign * io.GetDirection(axis)[i];
  }
  header.grid = checked_grid(extent, origin, spacing, axes, name);
  return header;
}

Kind nifti_kind(int type, const std::string& name) {
  if (type == DT_FLOAT32 || type == DT_FLOAT64) return Kind::floating;
  if (type == DT_INT8 || type == DT_INT16 || type == DT_INT32 || type == DT_INT64) {
    return Kind::signed_integer;
  }
  require(type == DT_UINT8 || type == DT_UINT16 || type == DT_UINT32 || type == DT_UINT64,
          "{} holds colours or complex numbers, not intensities.", name);
  return Kind::unsigned_integer;
}

Header nifti_header(const fs::path& path, std::string_view bytes, const std::string& name) {
  const auto io = itk::NiftiImageIO::New();
  io->SetSFORM_Permissive(true);
  Header header = read_with(*io, path, name);
  int swapped = 0;
  const std::unique_ptr<nifti_1_header, void (*)(void*)> raw(
      nifti_read_header(path.c_str(), &swapped, 0), std::free);
  require(raw && raw->vox_offset >= 0 && raw->vox_offset < 1e8F, "{} has a damaged header.", name);
  int size = 0;
  nifti_datatype_sizes(raw->datatype, &size, nullptr);
  header.encoding = {nifti_kind(raw->datatype, name), static_cast<std::size_t>(size), swapped != 0};
  if (std::isnormal(raw->scl_slope)) {
    header.encoding.slope = raw->scl_slope;
    header.encoding.intercept = std::isfinite(raw->scl_inter) ? raw->scl_inter : 0;
  }
  header.interleaved = false;
  header.compressed = bytes.starts_with("\x1f\x8b");
  header.skip = std::max(static_cast<std::size_t>(raw->vox_offset), sizeof(nifti_1_header) + 4);
  return header;
}

/// The value of a line "key = value" or "key: value" in a header of text.
std::string_view field(std::string_view header, std::string_view key) {
  for (const std::string_view line : pieces(header, "\n")) {
    const std::size_t mark = line.find_first_of("=:");
    if (mark < line.size() && unpadded(line.substr(0, mark)) == key) {
      return unpadded(line.substr(mark + 1));
    }
  }
  return {};
}

constexpr std::size_t longest_header = std::size_t{1} << 20;

Header meta_header(const fs::path& path, std::string_view bytes, const std::string& name) {
  std::string_view text = bytes.substr(0, longest_header);
  text = text.substr(0, text.find('\n', text.find("ElementDataFile")));
  const std::string_view data_file = field(text, "ElementDataFile");
  require(!data_file.empty(), "{} has a damaged header. Write it again.", name);
  const auto is_true = [&](std::string_view key) {
    return is_one_of(lower_case(field(text, key)), {"true", "1"});
  };
  require(
      !has_part(data_file, {"/", "LIST", "%"}) && field(text, "BinaryData") != "False" &&
          is_one_of(field(text, "HeaderSize"), {"", "0"}),
      "{} keeps its voxels elsewhere than in itself or a plain file beside it. Save it as .mha.",
      name);
  Header header = read_with(*itk::MetaImageIO::New(), path, name);
  header.encoding.big_endian = is_true("BinaryDataByteOrderMSB") || is_true("ElementByteOrderMSB");
  header.compressed = is_true("CompressedData");
  if (lower_case(data_file) == "local") {
    header.start = text.size() + 1;
  } else {
    header.data_file.replace_filename(data_file);
  }
  return header;
}

Header nrrd_header(const fs::path& path, std::string_view bytes, const std::string& name) {
  std::string_view text = bytes.substr(0, longest_header);
  text = text.substr(0, std::min(text.find("\n\n"), text.find("\n\r\n")));
  const std::string_view encoding = field(text, "encoding");
  const auto is_unset = [&](auto key) { return is_one_of(field(text, key), {"", "0"}); };
  require(is_one_of(encoding, {"raw", "gz", "gzip"}) &&
              std::ranges::all_of(WordList{"data file", "datafile", "byte skip", "byteskip",
                                           "line skip", "lineskip"},
                                  is_unset),
          "{} is not an NRRD file that holds its own voxels, raw or gzipped. Save it so.", name);
  Header header = read_with(*itk::NrrdImageIO::New(), path, name);
  header.encoding.big_endian = field(text, "endian") == "big";
  header.compressed = encoding != "raw";
  header.start = bytes.find('\n', text.size() + 1) + 1;
  // ITK calls a list of volumes a vector, wherever its axis lies.
  const std::string_view kinds = field(text, "kinds");
  if (kinds.starts_with("domain") || kinds.starts_with("space")) header.interleaved = false;
  return header;
}

Header read_header(const fs::path& path, const std::string& name) {
  const std::string_view extension = volume_extension(path.filename().string());
  require(!extension.empty(), "{} is not named .nii, .nii.gz, .mha, .mhd or .nrrd.", name);
  const MappedFile file(path, name);
  static std::mutex mutex;  // The C libraries under ITK's readers keep global state.
  const std::scoped_lock lock(mutex);
  itk::Object::GlobalWarningDisplayOff();
  if (extension.starts_with(".nii")) return nifti_header(path, file.bytes(), name);
  return (extension == ".nrrd" ? nrrd_header : meta_header)(path, file.bytes(), name);
}

}  // namespace

Grid read_grid(const fs::path& path, const std::string& name) {
  return read_header(path, name).grid;
}

std::vector<Image> read_volumes(const fs::path& path, const std::string& name) {
  const Header header = read_header(path, name);
  const std::size_t voxels = header.grid.extent.voxels();
  const std::size_t size = header.skip + voxels * header.volumes * header.encoding.size;
  const MappedFile file(header.data_file, name);
  std::string_view data = file.bytes().substr(std::min(header.start, file.bytes().size()));
  std::string unpacked;
  if (header.compressed) data = unpacked = inflated(data, size + 4096, name);
  require(data.size() >= size, "{} is cut short. Copy it again.", name);

  std::vector<Image> images(header.volumes, Image{header.grid});
  for (std::size_t i = 0; i < images.size(); ++i) {
    images[i].voxels.resize(voxels);
    decode_voxels(data.substr(header.skip), header.encoding, header.interleaved ? i : i * voxels,
                  header.interleaved ? images.size() : 1, images[i].voxels, name);
  }
  return images;
}

Image read_image(const fs::path& path) {
  const std::string name = path.filename().string();
  std::vector<Image> images = read_volumes(path, name);
  require(images.size() == 1, "{} holds {} volumes, not one.", name, images.size());
  return std::move(images.front());
}

}  // namespace vqood
