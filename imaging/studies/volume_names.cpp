#include "imaging/studies/volume_names.hpp"

#include <algorithm>

#include "imaging/studies/text.hpp"
#include "imaging/studies/weighting.hpp"

namespace vqood {

namespace fs = std::filesystem;

namespace {

const WordList gland_words = {"gland", "glands", "wg", "wholegland", "zones", "anatomy"};
const WordList lesion_words = {"lesion", "lesions", "tumor", "tumour", "cancer"};
const WordList mask_words = {"mask",  "masks", "seg", "segmentation", "segmentations", "labels",
                             "label", "roi",   "gt"};
const WordList image_words = {"t2",  "t2w",      "t2tse",  "adc",     "dadc",      "dwi",
                              "hbv", "highb",    "diff",   "ep2d",    "diffusion", "t1",
                              "t1w", "dce",      "ktrans", "ax",      "axial",     "tra",
                              "sag", "sagittal", "cor",    "coronal", "localizer", "tse"};

bool is_b_word(std::string_view word) {
  return word.starts_with('b') && is_digits(word.substr(1));
}

bool is_content_word(std::string_view word) {
  return is_one_of(word, image_words) || is_one_of(word, gland_words) ||
         is_one_of(word, lesion_words) || is_one_of(word, mask_words);
}

/// Where the content begins in a file's stem; its length if the stem names none.
std::size_t content_start(std::string_view stem) {
  const std::vector<std::string_view> words = words_of(stem);
  auto first = std::ranges::find_if(words, is_content_word);
  // An id may be "b12" or begin with "prostate", so these count only at the end.
  if (first == words.end() && !words.empty()) {
    const std::string_view last = words.back();
    if (last == "prostate" || (is_b_word(last) && last.ends_with('0'))) --first;
  }
  if (first == words.end()) return stem.size();
  if (first != words.begin() && is_one_of(first[-1], {"whole", "high"})) --first;
  return first->data() - stem.data();
}

/// Where the id begins in a stem such as "t2_case1"; its length if the stem holds no id.
std::size_t trailing_id_start(std::string_view stem) {
  const auto is_content = [](auto word) { return is_content_word(word) || is_b_word(word); };
  const std::vector<std::string_view> words = words_of(stem);
  const auto first = std::ranges::find_if_not(words, is_content);
  if (first == words.end() || std::any_of(first, words.end(), is_content)) return stem.size();
  const std::size_t start = first->data() - stem.data();
  return stem.find_first_of(decimal_digits, start) < stem.size() ? start : stem.size();
}

std::string without_last_separators(std::string text) {
  text.erase(text.find_last_not_of(" _-.") + 1);
  return text;
}

/// dcm2niix writes an underscore for whatever does not suit a file's name.
std::size_t find_protocol(std::string_view stem, std::string_view protocol) {
  const std::string lower = lower_case(protocol);
  const std::string name = "_" + std::string(stem) + "_";
  std::string pattern = "_";
  for (const std::string_view word : pieces(lower, " _/\\:*<>")) (pattern += word) += '_';
  return pattern.size() > 1 ? name.rfind(pattern) : std::string::npos;
}

}  // namespace

std::string_view volume_extension(std::string_view file_name) {
  const std::string lower = lower_case(file_name);
  for (const std::string_view extension : {".nii.gz", ".nii", ".mha", ".mhd", ".nrrd"}) {
    if (lower.ends_with(extension)) return extension;
  }
  return {};
}

std::string volume_stem(const fs::path& path) {
  const std::string name = path.filename();
  return name.substr(0, name.size() - volume_extension(name).size());
}

bool VolumeName::is_mask() const {
  return mask_kind() || has_word(content, mask_words);
}

std::optional<MaskKind> VolumeName::mask_kind() const {
  if (has_word(content, lesion_words)) return MaskKind::lesion;
  if (has_word(content, gland_words) || content == "prostate") return MaskKind::gland;
  if (has_word(content, {"prostate"}) && has_word(content, mask_words)) return MaskKind::gland;
  return {};
}

std::optional<float> VolumeName::b_value() const {
  const std::vector<std::string_view> words = words_of(content);
  if (words.empty() || std::ranges::count_if(words, is_b_word) != 1 || !is_b_word(words.back())) {
    return {};
  }
  return as_b_value(to_number(words.back().substr(1)).value_or(-1));
}

VolumeName parse_volume_name(const fs::path& path, std::string_view protocol) {
  const std::string stem = volume_stem(path);
  const std::string lower = lower_case(stem);
  std::size_t start = find_protocol(lower, protocol);
  if (start == std::string::npos) start = content_start(lower);
  VolumeName name{without_last_separators(stem.substr(0, start)), lower.substr(start),
                  path.parent_path()};
  if (name.id.empty() && protocol.empty()) {
    const std::size_t id_start = trailing_id_start(lower);
    name.id = stem.substr(id_start);
    name.content = without_last_separators(lower.substr(0, id_start));
  }
  if (name.is_mask() && lower_case(name.id).ends_with("_prostate")) {
    name.id.erase(name.id.rfind('_'));
    name.content.insert(0, "prostate_");
  }

  const std::string folder = lower_case(name.home.filename().string());
  const std::vector<std::string_view> folder_words = words_of(folder);
  const bool names_content =
      !folder_words.empty() && std::ranges::all_of(folder_words, is_content_word);
  if (names_content && name.content.empty()) name.content = folder;
  if (names_content || is_one_of(folder, {"anat", "images"})) name.home = name.home.parent_path();
  if (name.id.empty() || is_one_of(lower, {"image", "img", "mri"})) name.id = name.home.filename();
  return name;
}

std::string patient_in(const std::string& id, const fs::path& home) {
  std::string folder = home.filename();
  if (!folder.empty() && id.starts_with(folder + "_") &&
      folder.find_first_of(decimal_digits) < folder.size()) {
    return folder;
  }
  const std::string first = id.substr(0, id.find('_'));
  const bool is_picai = id.size() == 13 && first.size() == 5 && is_digits(first + id.substr(6));
  return is_picai || first.starts_with("sub-") ? first : id;
}

}  // namespace vqood
