#include "data/packed_case.hpp"

#include <libdeflate.h>

#include <Eigen/Core>
#include <algorithm>
#include <bit>
#include <memory>
#include <new>

#include "support/error.hpp"

namespace vqood {

namespace {

std::vector<std::byte> deflate(std::span<const std::uint8_t> plain) {
  thread_local const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)>
      deflater(libdeflate_alloc_compressor(deflate_level), libdeflate_free_compressor);
  if (!deflater) throw std::bad_alloc();
  thread_local std::vector<std::byte> room;
  room.resize(libdeflate_zlib_compress_bound(deflater.get(), plain.size()));
  const std::size_t size = libdeflate_zlib_compress(deflater.get(), plain.data(), plain.size(),
                                                    room.data(), room.size());
  return {room.data(), room.data() + size};
}

/// Eigen rounds inline, where the compiler's _Float16 calls a library for every pixel.
std::vector<std::byte> deflate(std::span<const float> pixels) {
  std::vector<std::uint8_t> planes(2 * pixels.size());
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    const auto bits = std::bit_cast<std::uint16_t>(Eigen::half(pixels[i]));
    planes[i] = bits & 0xFF;
    planes[pixels.size() + i] = bits >> 8;
  }
  return deflate(planes);
}

template <class Value>
auto pack(const std::map<std::string, std::vector<Value>>& volumes, const Extent& extent) {
  std::map<std::string, PackedCase::Chunks> packed;
  const std::size_t pixels = extent.slice_pixels();
  for (const auto& [name, volume] : volumes) {
    require(volume.size() == extent.voxels(), "The dataset '{}' does not fill its case.", name);
    const std::span<const Value> voxels = volume;
    PackedCase::Chunks& chunks = packed[name];
    chunks.resize(extent.slices);
#pragma omp parallel for schedule(dynamic)
    for (int slice = 0; slice < extent.slices; ++slice) {
      chunks[slice] = deflate(voxels.subspan(slice * pixels, pixels));
    }
  }
  return packed;
}

}  // namespace

PackedCase::PackedCase(const CaseRecord& record)
    : info(record.info),
      extent(record.extent),
      images(pack(record.images, extent)),
      masks(pack(record.masks, extent)) {}

std::vector<float> as_stored(std::span<const float> image) {
  std::vector<float> rounded(image.size());
  std::ranges::transform(image, rounded.begin(),
                         [](float value) { return static_cast<float>(Eigen::half(value)); });
  return rounded;
}

}  // namespace vqood
