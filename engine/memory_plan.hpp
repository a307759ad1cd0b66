#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "engine/graph.hpp"

namespace vqood {

inline constexpr std::size_t tensor_alignment = 256;

constexpr std::size_t aligned_size(std::size_t bytes) {
  return (bytes + tensor_alignment - 1) / tensor_alignment * tensor_alignment;
}

/// Where in one arena each value lives that has no address of its own.
struct MemoryPlan {
  struct Place {
    Tensor tensor;
    std::size_t offset = 0;
  };
  std::vector<Place> places;
  std::size_t bytes = 0;
};

/// Temporaries share memory when their lives do not overlap, unless the graph's passes forbid it.
MemoryPlan plan_memory(const Graph& graph, const Tensors& outputs);

}  // namespace vqood
