#include "imaging/studies/case_index.hpp"

#include "imaging/studies/input_files.hpp"
#include "imaging/studies/text.hpp"
#include "imaging/studies/volume_names.hpp"
#include "support/error.hpp"

namespace vqood {

namespace fs = std::filesystem;

namespace {

std::string loosened(const std::string& name) {
  std::string loose;
  const std::vector<std::string_view> parts = pieces(name, "_");
  for (std::string_view part : parts) {  // A patient's and a study's number may have been joined.
    if (part.ends_with(".0")) part.remove_suffix(2);
    if (!is_digits(part)) return lower_case(name);
    part.remove_prefix(std::min(part.find_first_not_of('0'), part.size() - 1));
    (loose += part) += '_';
  }
  return loose;
}

}  // namespace

CaseIndex::CaseIndex(const std::vector<Study>& studies) {
  for (std::size_t i = 0; i < studies.size(); ++i) {
    ids_.add(studies[i].id, i);
    patients_.add(studies[i].patient, i);
  }
}

void CaseIndex::Names::add(const std::string& name, std::size_t index) {
  exact[name].push_back(index);
  loose[loosened(name)].push_back(index);
}

CaseIndex::Indices CaseIndex::Names::find(const std::string& name) const {
  const auto found = exact.find(safe_id(name));
  return found == exact.end() ? find_loosely(name) : found->second;
}

CaseIndex::Indices CaseIndex::Names::find_loosely(const std::string& name) const {
  const auto found = loose.find(loosened(safe_id(name)));
  return found == loose.end() ? Indices() : found->second;
}

std::vector<fs::path> find_masks(const fs::path& folder, MaskKind kind,
                                 const std::vector<Study>& studies) {
  const CaseIndex index(studies);
  std::vector<fs::path> masks(studies.size());
  for (const std::string& file : FileLister().list(folder)) {
    if (volume_extension(file).empty()) continue;
    CaseIndex::Indices found = index.with_id(volume_stem(file));
    const VolumeName name = parse_volume_name(file);
    const bool may_be_it =
        name.mask_kind().value_or(kind) == kind && (name.is_mask() || name.content.empty());
    // What the user has named the folder itself says nothing against the files in it.
    if (!may_be_it && (found.empty() || !fs::equivalent(fs::path(file).parent_path(), folder))) {
      continue;
    }
    if (found.empty()) found = index.with_id(name.id);
    if (found.empty()) found = index.of_patient(name.id);
    if (found.size() != 1) continue;
    fs::path& mask = masks[found.front()];
    require(mask.empty(), "Both {} and {} are named after case {}. Keep one of them in the folder.",
            mask.string(), file, studies[found.front()].id);
    mask = file;
  }
  return masks;
}

}  // namespace vqood
