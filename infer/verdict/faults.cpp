#include "infer/verdict/faults.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <span>

#include "infer/batch_inputs.hpp"

namespace vqood {

namespace {

std::size_t image_channels(const Batch& all) {
  return all.channels - (all.gland.empty() ? 0 : 1);
}

bool has_blank_channel(const Batch& all) {
  for (std::size_t channel = 0; channel < image_channels(all); ++channel) {
    std::size_t i = channel;
    while (i < all.input.size() && all.input[i] == 0) i += all.channels;
    if (i >= all.input.size()) return true;
  }
  return false;
}

bool is_blank(const Batch& all, int slice) {
  const std::size_t images = image_channels(all);
  const std::span<const float> input = slices_of(all.input, all.slices, slice);
  for (std::size_t first = 0; first < input.size(); first += all.channels) {
    if (std::ranges::any_of(input.subspan(first, images), std::identity())) return false;
  }
  return true;
}

/// Scores pass over blank slices, so one in or beside the thick of the region would go unnoticed.
std::optional<int> missing_slice(const Batch& all, const Maps& maps) {
  std::vector<std::ptrdiff_t> areas(all.slices);
  const auto area = [&](const auto& masks, int slice) {
    return std::ranges::count_if(slices_of(masks, all.slices, slice), std::identity());
  };
  for (int slice = 0; slice < all.slices; ++slice) {
    areas[slice] = all.gland.empty() ? area(maps.classes, slice) : area(all.gland, slice);
  }
  const std::ptrdiff_t largest = std::ranges::max(areas);
  for (int slice = 0; slice < all.slices; ++slice) {
    const auto nearby = std::max(
        {areas[std::max(slice - 1, 0)], areas[slice], areas[std::min(slice + 1, all.slices - 1)]});
    if (2 * nearby > largest && is_blank(all, slice)) return slice;
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string> faults_of(const Case& scan, const Findings& findings) {
  std::vector<std::string> faults;
  if (!scan.info.gland_doubt.empty()) faults.push_back(scan.info.gland_doubt);
  if (findings.found_nothing) {
    faults.push_back(
        fmt::format("The detector found nothing in any slice{}.",
                    findings.scores.perceptual ? ", so whole slices were compared" : ""));
  }
  // The evidence would show it, but to a method's own score a blank channel may look easy.
  if (findings.own_score && has_blank_channel(scan.slices)) {
    faults.emplace_back("One of its channels is blank.");
  }
  if (const std::optional<int> slice = missing_slice(scan.slices, findings.maps)) {
    faults.push_back(fmt::format(
        "Slice {} of {} is blank where the region is wide, so part of it seems to be missing.",
        *slice + 1, scan.extent.slices));
  }
  return faults;
}

}  // namespace vqood
