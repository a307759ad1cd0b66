#include "engine/memory_plan.hpp"

#include <algorithm>
#include <map>

namespace vqood {

namespace {

/// A value, and the first and last node that need it.
struct Life {
  Tensor tensor;
  std::size_t first = 0;
  std::size_t last = 0;
  std::size_t bytes = 0;
  std::size_t offset = 0;
};

std::vector<Life> find_lives(const Graph& graph, const Tensors& outputs) {
  const std::size_t end = graph.nodes().size();
  std::map<int, Life> by_id;
  const auto touch = [&](Tensor tensor, std::size_t time) {
    if (tensor->address) return;
    tensor = tensor.reshaped(tensor->shape);
    const Life born{tensor, time, time, aligned_size(View(tensor).bytes())};
    Life& life = by_id.try_emplace(tensor->id, born).first->second;
    const bool is_brief = tensor->storage == Storage::temporary && graph.passes().reuse_memory;
    life.first = is_brief ? life.first : 0;
    life.last = is_brief ? time : end;
  };
  for (std::size_t time = 0; time < end; ++time) {
    for (const Tensor tensor : graph.nodes()[time].reads()) touch(tensor, time);
    for (const Tensor tensor : graph.nodes()[time].writes()) touch(tensor, time);
  }
  for (const Tensor output : outputs) touch(output, end);

  std::vector<Life> lives;
  lives.reserve(by_id.size());
  for (const auto& [id, life] : by_id) lives.push_back(life);
  return lives;
}

}  // namespace

// The largest first, each in the lowest gap among those that live at the same time.
MemoryPlan plan_memory(const Graph& graph, const Tensors& outputs) {
  std::vector<Life> lives = find_lives(graph, outputs);
  std::ranges::stable_sort(lives, std::greater(), &Life::bytes);
  MemoryPlan plan;
  std::vector<const Life*> by_offset;
  for (Life& life : lives) {
    for (const Life* other : by_offset) {
      if (other->last < life.first || life.last < other->first) continue;
      if (life.offset + life.bytes <= other->offset) break;
      life.offset = std::max(life.offset, other->offset + other->bytes);
    }
    by_offset.insert(std::ranges::upper_bound(by_offset, life.offset, {}, &Life::offset), &life);
    plan.places.push_back({life.tensor, life.offset});
    plan.bytes = std::max(plan.bytes, life.offset + life.bytes);
  }
  return plan;
}

}  // namespace vqood
