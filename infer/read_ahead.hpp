#pragma once

#include <cstddef>
#include <future>

namespace vqood {

/// Calls use(read(i)) for each i below `count`, in order, while another thread reads the next.
void read_ahead(std::size_t count, const auto& read, const auto& use) {
  if (count == 0) return;
  auto next = std::async(std::launch::async, read, 0);
  for (std::size_t i = 1; i <= count; ++i) {
    auto current = next.get();
    if (i < count) next = std::async(std::launch::async, read, i);
    use(std::move(current));
  }
}

}  // namespace vqood
