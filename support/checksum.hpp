#pragma once

#include <cstddef>
#include <cstdint>
#include <ranges>
#include <span>
#include <string>

namespace vqood {

/// A CRC-32, to tell damage or a mix-up. It is no defence against forgery.
class Checksum {
 public:
  /// Adds texts and arrays of numbers, each with its length.
  void add(const std::ranges::contiguous_range auto&... ranges) {
    (add_bytes(std::as_bytes(std::span(ranges))), ...);
  }
  [[nodiscard]] std::string text() const;

 private:
  void add_bytes(std::span<const std::byte> bytes);

  std::uint32_t value_ = 0;
};

}  // namespace vqood
