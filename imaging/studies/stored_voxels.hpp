#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace vqood {

/// How a file stores one number.
struct Encoding {
  enum class Kind { unsigned_integer, signed_integer, floating };
  Kind kind = Kind::unsigned_integer;
  std::size_t size = 0;  ///< In bytes.
  bool big_endian = false;
  int bits = 0;  ///< How many of an integer's bits count, from the lowest; 0 for all.
  double slope = 1;
  double intercept = 0;
};

/// Fills `voxels` from the stored numbers `first`, `first + stride` and so on. What is not finite
/// becomes 0. Fails if the bytes run out.
void decode_voxels(std::string_view bytes, const Encoding& encoding, std::size_t first,
                   std::size_t stride, std::span<float> voxels, std::string_view name);

/// Unpacks a gzip or zlib stream of at most `capacity` bytes. Fails unless its checksum holds.
std::string inflated(std::string_view packed, std::size_t capacity, std::string_view name);

}  // namespace vqood
