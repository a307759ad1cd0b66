#include "imaging/studies/stored_voxels.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <memory>

#include "support/error.hpp"

namespace vqood {

namespace {

template <class Stored>
void decode_as(const char* bytes, const Encoding& encoding, std::size_t stride,
               std::span<float> voxels) {
  const int width = 8 * sizeof(Stored);
  const int spare = encoding.bits > 0 ? std::max(width - encoding.bits, 0) : 0;
  for (float& voxel : voxels) {
    std::array<char, sizeof(Stored)> raw;
    std::memcpy(raw.data(), bytes + (&voxel - voxels.data()) * stride * raw.size(), raw.size());
    if (encoding.big_endian) std::ranges::reverse(raw);
    auto value = std::bit_cast<Stored>(raw);
    if constexpr (std::is_integral_v<Stored>) value = static_cast<Stored>(value << spare) >> spare;
    voxel = static_cast<float>(static_cast<double>(value) * encoding.slope + encoding.intercept);
    if (!std::isfinite(voxel)) voxel = 0;
  }
}

using Decoder = decltype(&decode_as<float>);

template <class... Stored>
Decoder decoder_of_size(std::size_t size) {
  Decoder decoder = nullptr;
  ((decoder = sizeof(Stored) == size ? decode_as<Stored> : decoder), ...);
  return decoder;
}

Decoder decoder_of(const Encoding& encoding) {
  const std::size_t size = encoding.size;
  if (encoding.kind == Encoding::Kind::floating) return decoder_of_size<float, double>(size);
  if (encoding.kind == Encoding::Kind::signed_integer) {
    return decoder_of_size<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(size);
  }
  return decoder_of_size<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(size);
}

}  // namespace

void decode_voxels(std::string_view bytes, const Encoding& encoding, std::size_t first,
                   std::size_t stride, std::span<float> voxels, std::string_view name) {
  const Decoder decoder = decoder_of(encoding);
  require(decoder != nullptr, "{} holds neither integers nor real numbers.", name);
  require(first + (voxels.size() - 1) * stride < bytes.size() / encoding.size,
          "{} is cut short. Copy it again.", name);
  decoder(bytes.data() + first * encoding.size, encoding, stride, voxels);
}

std::string inflated(std::string_view packed, std::size_t capacity, std::string_view name) {
  constexpr std::string_view gzip_magic = "\x1f\x8b";
  constexpr std::size_t best_ratio = 1032;  // That deflate can reach.
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  const auto inflate = packed.starts_with(gzip_magic) ? libdeflate_gzip_decompress_ex
                                                      : libdeflate_zlib_decompress_ex;
  std::string bytes(std::min(capacity, packed.size() * best_ratio), '\0');
  std::size_t filled = 0;
  do {  // A gzip file may be several, end to end.
    std::size_t read = 0;
    std::size_t written = 0;
    require(inflate(inflater.get(), packed.data(), packed.size(), bytes.data() + filled,
                    bytes.size() - filled, &read, &written) == LIBDEFLATE_SUCCESS,
            "{} is damaged or cut short. Copy it again.", name);
    packed.remove_prefix(read);
    filled += written;
  } while (packed.starts_with(gzip_magic));
  bytes.resize(filled);
  return bytes;
}

}  // namespace vqood
