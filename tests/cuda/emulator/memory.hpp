#pragma once

#include <cstddef>
#include <cstring>
#include <new>

#include "engine/device.hpp"

namespace vqood::emulator {

/// Not a byte more than was asked for, so that ASan sees the first one past the end.
inline Buffer allocate_exactly(std::size_t bytes, std::byte fill) {
  static constexpr std::align_val_t alignment{1024};
  auto* memory = static_cast<std::byte*>(operator new(bytes, alignment));
  std::memset(memory, std::to_integer<int>(fill), bytes);
  return {memory, [](std::byte* allocated) { operator delete(allocated, alignment); }};
}

}  // namespace vqood::emulator
