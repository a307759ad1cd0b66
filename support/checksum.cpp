#include "support/checksum.hpp"

#include <fmt/format.h>
#include <libdeflate.h>

namespace vqood {

std::string Checksum::text() const {
  return fmt::format("{:08x}", value_);
}

void Checksum::add_bytes(std::span<const std::byte> bytes) {
  const std::uint64_t size = bytes.size();
  value_ = libdeflate_crc32(value_, &size, sizeof size);
  // A null pointer would start the sum afresh.
  if (size > 0) value_ = libdeflate_crc32(value_, bytes.data(), size);
}

}  // namespace vqood
