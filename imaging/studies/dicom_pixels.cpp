#include "imaging/studies/dicom_pixels.hpp"

#include <gdcmPixmapReader.h>

#include <algorithm>

#include "imaging/studies/dicom_tags.hpp"
#include "support/error.hpp"

namespace vqood {

namespace {

using namespace tags;

/// Empty unless GDCM's codecs give just `size` bytes.
std::string decompressed(std::string_view file, std::size_t size) {
  gdcm::PixmapReader reader;
  if (!parse_dicom(reader, file, Parse::whole)) return {};
  const gdcm::Pixmap& pixels = reader.GetPixmap();
  if (pixels.GetBufferLength() != size) return {};
  std::string bytes(size, '\0');
  if (pixels.GetBuffer(bytes.data()) && pixels.GetBufferLength() == size) return bytes;
  return {};
}

}  // namespace

StoredPixels decode_dicom(std::string_view file, const Plane& plane, std::string_view name) {
  gdcm::Reader reader;
  const bool whole = parse_dicom(reader, file, Parse::through_pixels);
  const Fields top(reader.GetFile().GetDataSet());
  const auto count = [&](const Tag& tag, double absent) {
    return static_cast<std::size_t>(std::clamp(top.number(tag).value_or(absent), 0.0, 1e9));
  };
  const std::size_t bits = count(bits_allocated, 0);
  require(whole && top.number(rows) == plane.rows && top.number(columns) == plane.columns &&
              (bits == 8 || bits == 16 || bits == 32),
          "{} has a file that is damaged or cut short. Export it again.", name);
  const std::size_t frames = count(frame_count, 1);
  const std::size_t size =
      checked_extent(1, plane.rows, plane.columns, frames, name).voxels() * frames * bits / 8;

  StoredPixels pixels{
      .bytes = std::string(top.bytes(pixel_data)),
      .encoding = {.kind = count(pixel_representation, 0) == 1 ? Encoding::Kind::signed_integer
                                                               : Encoding::Kind::unsigned_integer,
                   .size = bits / 8,
                   .bits = static_cast<int>(count(bits_stored, 0))}};
  if (pixels.bytes.empty() && is_compressed(reader)) pixels.bytes = decompressed(file, size);
  require(
      pixels.bytes.size() >= size,
      "{} has a file whose pixels are damaged, or compressed in an unknown way. Export it again.",
      name);
  return pixels;
}

}  // namespace vqood
