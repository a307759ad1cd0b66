#include "imaging/prepare_case.hpp"

#include <algorithm>
#include <typeinfo>
#include <utility>

#include "imaging/channels.hpp"
#include "imaging/masks.hpp"
#include "imaging/resample.hpp"
#include "support/error.hpp"

namespace vqood {

namespace {

bool has_foreground(const auto& voxels) {
  return std::ranges::any_of(voxels, [](auto voxel) { return voxel > 0; });
}

void add_lesion(const Image& lesion, CaseRecord& record) {
  Provenance& provenance = *record.info.provenance;
  record.masks["lesion"] = resample_mask(lesion, provenance.grid);
  const bool has_lesion = has_foreground(lesion.voxels);
  if (has_lesion && !has_foreground(record.masks["lesion"])) {
    provenance.notes.emplace_back("Nothing of the lesion is left on the case's grid.");
  }
  if (has_lesion && record.info.label == 0) {
    provenance.notes.emplace_back("The label is 0, but the lesion mask is not empty.");
  }
  if (!record.info.label) record.info.label = has_lesion;
}

CaseRecord assemble(const Study& study, const StudyImages& images, const Preparation& preparation,
                    const std::optional<Segmenter>& segmenter) {
  std::optional<Image> gland;
  std::string doubt;
  if (!study.gland.empty()) {
    gland = read_mask(study.gland, "gland", images.t2w.grid);
    require(has_foreground(gland->voxels), "the gland mask {} is empty. Segment the gland again.",
            study.gland.string());
  } else if (segmenter) {
    FoundGland found = find_gland(images, *segmenter);
    gland = std::move(found.mask);
    doubt = std::move(found.doubt);
  }

  CaseRecord record = make_channels(images, gland, preparation);
  CaseInfo& info = record.info;
  info.id = study.id;
  info.patient = study.patient;
  info.collection = study.collection;
  info.label = study.label;
  info.gland_doubt = doubt;
  info.provenance->fingerprint = study.fingerprint;
  if (study.gland.empty()) {
    info.provenance->notes.emplace_back(
        gland ? "The gland's mask is the segmenter's."
              : "There is no gland mask, so the case lies at the image's centre.");
  }
  if (!study.lesion.empty()) add_lesion(read_mask(study.lesion, "lesion", images.t2w.grid), record);
  return record;
}

}  // namespace

CaseRecord prepare_case(const Study& study, const Preparation& preparation,
                        const std::optional<Segmenter>& segmenter) {
  const bool segments_diffusion =
      study.gland.empty() && segmenter && segmenter->preparation.needs_diffusion();
  const StudyImages images = study.read(preparation.needs_diffusion() || segments_diffusion);
  try {
    return assemble(study, images, preparation, segmenter);
  } catch (const Error& error) {
    // A failure of a kind of its own, such as the segmenter's device's, is not the case's.
    if (typeid(error) != typeid(Error)) throw;
    fail("Case {}: {}", study.id, error.what());
  }
}

}  // namespace vqood
