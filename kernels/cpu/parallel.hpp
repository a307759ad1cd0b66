#pragma once

#include <omp.h>

#include <algorithm>
#include <cstdint>

namespace vqood::kernels::cpu {

/// Calls body(begin, end) for ranges that cover [0, count), on as many threads as the work is
/// worth. `item_cost` is roughly how many numbers one item touches.
template <class Body>
void parallel_for(std::int64_t count, std::int64_t item_cost, const Body& body) {
  // Below this, waking a thread costs more than it saves.
  constexpr std::int64_t least_range_cost = 1 << 15;
  // Several ranges a thread, so that one that shares its core with the loader holds nobody up.
  const std::int64_t most_ranges = std::min<std::int64_t>(count, 4L * omp_get_max_threads());
  const std::int64_t ranges = std::min(count * item_cost / least_range_cost, most_ranges);
  if (ranges <= 1) return body(0, count);
#pragma omp parallel for schedule(dynamic)
  for (std::int64_t range = 0; range < ranges; ++range) {
    body(count * range / ranges, count * (range + 1) / ranges);
  }
}

/// Calls body(i) for each i in [0, count).
template <class Body>
void parallel_each(std::int64_t count, std::int64_t item_cost, const Body& body) {
  parallel_for(count, item_cost, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) body(i);
  });
}

}  // namespace vqood::kernels::cpu
