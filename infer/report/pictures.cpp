#include "infer/report/pictures.hpp"

#include <libdeflate.h>
#include <turbojpeg.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "infer/report/base64.hpp"
#include "support/error.hpp"

namespace vqood {

namespace {

constexpr int longest_side = 384;
constexpr int thumbnail_side = 24;
constexpr int jpeg_block = 8;

using Bytes = std::vector<std::uint8_t>;

/// The crop of one slice of a volume, whose values may lie `stride` apart.
template <class Value>
struct Plane {
  const Value* first;
  std::size_t row_stride;
  int stride;
  int height;
  int width;

  Plane(const Value* volume, const Extent& extent, int slice, const Crop& crop, int spacing = 1)
      : first(volume +
              (slice * extent.slice_pixels() + crop.top * extent.width + crop.left) * spacing),
        row_stride(extent.width * spacing),
        stride(spacing),
        height(crop.height),
        width(crop.width) {}

  /// Appends a byte for each block of `step` pixels square. `fold` joins a block's values, and
  /// `to_byte` is given the result and their number.
  void append_to(Bytes& bytes, int step, auto fold, auto to_byte) const {
    std::vector<float> row((width + step - 1) / step);
    for (int top = 0; top < height; top += step) {
      const int rows = std::min(step, height - top);
      std::ranges::fill(row, 0.0F);
      for (int y = top; y < top + rows; ++y) {
        for (int offset = 0; offset < step; ++offset) {
          for (int x = offset, block = 0; x < width; x += step, ++block) {
            row[block] = fold(row[block], static_cast<float>(first[y * row_stride + x * stride]));
          }
        }
      }
      bytes.resize(bytes.size() + row.size());
      std::uint8_t* out = &bytes[bytes.size() - row.size()];
      for (int left = 0; const float value : row) {
        *out++ = to_byte(value, rows * std::min(step, width - left));
        left += step;
      }
    }
  }
};

/// Takes 0-1 to 0-`top`, and NaN to 0.
std::uint8_t quantize(float value, int top) {
  return static_cast<std::uint8_t>(
      static_cast<int>(std::min(std::max(0.0F, value), 1.0F) * 2 * top + 1) / 2);
}

Extent padded_extent(const Batch& batch) {
  return {batch.slices, batch.height, batch.width};
}

std::string jpeg(const Bytes& pixels, int width, int quality) {
  const std::unique_ptr<void, decltype(&tj3Destroy)> encoder(tj3Init(TJINIT_COMPRESS), tj3Destroy);
  tj3Set(encoder.get(), TJPARAM_SUBSAMP, TJSAMP_GRAY);
  tj3Set(encoder.get(), TJPARAM_QUALITY, quality);
  unsigned char* bytes = nullptr;
  std::size_t size = 0;
  const int status =
      tj3Compress8(encoder.get(), pixels.data(), width, 0, static_cast<int>(pixels.size() / width),
                   TJPF_GRAY, &bytes, &size);
  const std::unique_ptr<void, decltype(&tj3Free)> owner(bytes, tj3Free);
  require(status == 0, "Cannot encode a picture for the report: {}.",
          tj3GetErrorStr(encoder.get()));
  return {bytes, bytes + size};
}

std::string deflate(const Bytes& bytes) {
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> encoder(
      libdeflate_alloc_compressor(4), libdeflate_free_compressor);
  if (!encoder) throw std::bad_alloc();
  std::string packed(libdeflate_zlib_compress_bound(encoder.get(), bytes.size()), '\0');
  packed.resize(libdeflate_zlib_compress(encoder.get(), bytes.data(), bytes.size(), packed.data(),
                                         packed.size()));
  return packed;
}

}  // namespace

Pictures::Pictures(const Case& scan, const Maps& maps, const Outline& outline, int channels,
                   float uncertainty_scale)
    : scan_(scan),
      maps_(maps),
      outline_(outline),
      channels_(channels),
      uncertainty_scale_(uncertainty_scale),
      step_((std::max(outline.crop.height, outline.crop.width) - 1) / longest_side + 1) {}

std::string Pictures::encode_within(int slice, std::size_t bytes) {
  std::string text = encode(slice);
  while (text.size() > bytes && std::max(height(), width()) > thumbnail_side) {
    quality_ -= quality_step;
    if (quality_ < least_quality) {
      step_ += (step_ + 1) / 2;
      quality_ = good_quality;
    }
    text = encode(slice);
  }
  return text;
}

std::string Pictures::encode(int slice) const {
  return base64(images(slice)) + ' ' + base64(overlays(slice));
}

std::string Pictures::images(int slice) const {
  Bytes tiles;
  const auto add = [&](const Plane<float>& plane) {
    plane.append_to(tiles, step_, std::plus{},
                    [](float sum, int count) { return quantize(sum / count, 255); });
    const Bytes last_row(tiles.end() - width(), tiles.end());
    for (int row = height(); row % jpeg_block != 0; ++row) {
      tiles.insert(tiles.end(), last_row.begin(), last_row.end());
    }
  };
  const Batch& batch = scan_.slices;
  for (int channel = 0; channel < channels_; ++channel) {
    add({&batch.input[channel], padded_extent(batch), slice, outline_.crop, batch.channels});
  }
  if (outline_.slices[slice].reconstructed) {
    for (const auto& channel : maps_.reconstruction) {
      add({channel.data(), scan_.extent, slice, outline_.crop});
    }
  }
  const SliceContent& content = outline_.slices[slice];
  const bool has_masks = content.gland + content.target + content.predicted > 0;
  return jpeg(tiles, width(), has_masks ? quality_ : least_quality);
}

/// A block takes its greatest value, so that a small lesion outlasts any shrinking.
std::string Pictures::overlays(int slice) const {
  Bytes planes;
  const auto add = [&](const auto& volume, const Extent& extent, auto to_byte) {
    Plane(volume.data(), extent, slice, outline_.crop)
        .append_to(planes, step_, std::ranges::max, to_byte);
  };
  const auto label = [](float value, int) { return static_cast<std::uint8_t>(value); };
  const Batch& batch = scan_.slices;
  if (batch.gland.empty()) {
    planes.resize(height() * width());
  } else {
    add(batch.gland, padded_extent(batch), label);
  }
  add(batch.target, padded_extent(batch), label);
  add(maps_.classes, scan_.extent, label);
  add(maps_.uncertainty, scan_.extent,
      [&](float value, int) { return quantize(value / uncertainty_scale_, uncertainty_levels); });
  return deflate(planes);
}

}  // namespace vqood
