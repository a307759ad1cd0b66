#include "train/sampling.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

namespace vqood {

std::vector<SliceRef> draw(std::span<const SliceRef> slices, std::size_t count, Random& random) {
  std::vector<SliceRef> drawn;
  while (drawn.size() < count) {
    const auto round = drawn.insert(drawn.end(), slices.begin(), slices.end());
    std::shuffle(round, drawn.end(), random.engine());
  }
  drawn.resize(count);
  return drawn;
}

std::vector<SliceRef> draw_balanced(std::span<const SliceRef> slices, std::size_t count,
                                    Random& random) {
  struct Group {
    std::size_t eighths = 0;
    std::vector<SliceRef> slices;
  };
  std::array<Group, 3> groups{{{4}, {3}, {1}}};
  auto& [foreground, gland, rest] = groups;
  for (const SliceRef& slice : slices) {
    Group& background = slice.has_gland ? gland : rest;
    (slice.has_foreground ? foreground : background).slices.push_back(slice);
  }
  // The segmentation task has no gland, and all its background is one group.
  if (gland.slices.empty()) rest.eighths += std::exchange(gland.eighths, 0);
  std::size_t eighths_left = 0;
  for (const Group& group : groups) eighths_left += group.slices.empty() ? 0 : group.eighths;

  std::vector<SliceRef> drawn;
  for (const Group& group : groups) {
    if (group.slices.empty()) continue;
    const std::size_t share = (count - drawn.size()) * group.eighths / eighths_left;
    std::ranges::copy(draw(group.slices, share, random), std::back_inserter(drawn));
    eighths_left -= group.eighths;
  }
  std::ranges::shuffle(drawn, random.engine());
  return drawn;
}

std::vector<SliceRef> thin_out(std::span<const SliceRef> slices, std::size_t count) {
  std::vector<SliceRef> kept(slices.begin(), slices.end());
  if (kept.size() <= count) return kept;
  // At random, since a stride can fall on the same slice of every case.
  std::ranges::shuffle(kept, Random{count}.engine());
  const auto background = std::ranges::stable_partition(kept, &SliceRef::has_foreground);
  const std::size_t foreground = kept.size() - background.size();
  const std::size_t shown = std::max(count / 2, count - std::min(count, background.size()));
  kept.erase(kept.begin(), background.begin() - std::min(shown, foreground));
  kept.resize(count);
  return kept;
}

std::size_t in_whole_batches(std::size_t slices, int batch) {
  return std::max<std::size_t>((slices + batch / 2) / batch, 1) * batch;
}

}  // namespace vqood
