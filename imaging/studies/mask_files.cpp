#include <spdlog/spdlog.h>

#include <algorithm>

#include "imaging/studies/case_index.hpp"
#include "imaging/studies/input_files.hpp"
#include "imaging/studies/text.hpp"
#include "imaging/studies/volume_names.hpp"
#include "support/error.hpp"

namespace vqood {

namespace fs = std::filesystem;

namespace {

struct MaskFile {
  fs::path path;
  std::string id;
  bool says_so = false;  ///< Whether its name calls it a mask.
};

std::vector<MaskFile> list_masks(const fs::path& folder, MaskKind kind, const CaseIndex& index) {
  std::vector<MaskFile> masks;
  for (const std::string& file : FileLister().list(folder)) {
    if (volume_extension(file).empty()) continue;
    const std::string stem = volume_stem(file);
    // What the user has called the folder itself says nothing of the files in it.
    const bool is_direct = fs::equivalent(fs::path(file).parent_path(), folder);
    const VolumeName name =
        parse_volume_name(is_direct ? fs::path(file).filename() : fs::path(file));
    if (is_direct && !index.with_id(stem).empty()) {
      masks.push_back({file, stem});
    } else if (name.content.empty() ||
               (name.is_mask() && name.mask_kind().value_or(kind) == kind)) {
      masks.push_back({file, name.id, name.is_mask()});
    }
  }
  // Beside case1_mask.nii, case1.nii is the image.
  if (std::ranges::any_of(masks, &MaskFile::says_so)) {
    std::erase_if(masks, [](const MaskFile& mask) { return !mask.says_so; });
  }
  return masks;
}

}  // namespace

std::vector<fs::path> find_masks(const fs::path& folder, MaskKind kind,
                                 const std::vector<Study>& studies) {
  const CaseIndex index(studies);
  const std::vector<MaskFile> files = list_masks(folder, kind, index);
  std::set<std::string> names;
  for (const MaskFile& file : files) names.insert(safe_id(file.id));

  std::vector<fs::path> masks(studies.size());
  for (const MaskFile& file : files) {
    CaseIndex::Indices found = index.with_id(file.id);
    if (found.empty()) found = index.of_patient(file.id);
    if (found.size() != 1) continue;
    const Study& study = studies[found.front()];
    if (study.id != safe_id(file.id) && names.contains(study.id)) continue;
    if (index.lacks_a_sibling(study, names)) {
      spdlog::warn("{} is not used: it may be of another study of its patient. Give them all.",
                   file.path.string());
      continue;
    }
    fs::path& mask = masks[found.front()];
    require(mask.empty(), "Both {} and {} are named after case {}. Keep one of them in the folder.",
            mask.string(), file.path.string(), study.id);
    mask = file.path;
  }
  return masks;
}

}  // namespace vqood
