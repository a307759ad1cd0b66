#include "data/case.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "data/case_reader.hpp"
#include "data/limits.hpp"
#include "support/error.hpp"

namespace vqood {

namespace {

template <class Value>
bool any_above_zero(const std::vector<Value>& values) {
  return std::ranges::any_of(values, [](Value value) { return value > 0; });
}

Batch read_slices(const CaseReader& reader, const Task& task) {
  std::map<std::size_t, std::pair<int, std::shared_ptr<const Slab>>> latest;
  const CaseReader::SlabSource source = [&](const Volume& volume, std::size_t dataset, int index) {
    auto& [held, slab] = latest[dataset];
    if (!slab || held != index) slab = std::make_shared<const Slab>(volume.read_slab(index));
    held = index;
    return slab;
  };
  const Extent& extent = reader.extent();
  Batch batch =
      blank_batch(task, extent.slices, padded_size(extent.height), padded_size(extent.width));
  for (int slice = 0; slice < extent.slices; ++slice) {
    reader.read(slice, true, source, batch.slice(slice));
  }
  return batch;
}

/// A blank channel passes: that is for the score to judge.
void require_bright_enough(const Batch& batch, const Task& task, const std::string& where) {
  for (std::size_t channel = 0; channel < task.channels.size(); ++channel) {
    float peak = 0;
    for (std::size_t i = channel; i < batch.input.size() && peak < limits::faintest_peak;
         i += batch.channels) {
      peak = std::max(peak, batch.input[i]);
    }
    require(peak == 0 || peak >= limits::faintest_peak,
            "{}, dataset '{}': its greatest value is {:g}, which looks like physical units. "
            "Normalise the image to about 0-1.",
            where, task.channels[channel], peak);
  }
}

}  // namespace

Case read_case(const Cohort& cohort, const std::string& id, const Task& task) {
  const CaseReader reader(cohort, id, task);
  Case read{.info = reader.info(),
            .extent = reader.extent(),
            .label = reader.info().label,
            .has_target = reader.info().has(task.target),
            .slices = read_slices(reader, task)};
  require_bright_enough(read.slices, task, cohort.locate(id));
  require(task.kind != TaskKind::lesion || any_above_zero(read.slices.gland),
          "{}, dataset 'gland': it is empty in every slice, so there is nothing to judge. Segment "
          "the gland, or leave the case out.",
          cohort.locate(id));

  if (task.target == "lesion") {
    const bool has_lesion = any_above_zero(read.slices.target);
    if (!read.label && read.has_target) read.label = has_lesion;
    read.has_target = has_lesion || read.label == 0;
  } else if (!read.label && read.info.has("lesion")) {
    read.label = any_above_zero(cohort.open(id, "lesion").read_all());
  }
  if (!read.has_target) std::ranges::fill(read.slices.target, unknown_class);
  return read;
}

}  // namespace vqood
