// The layouts of nnU-Net, imagesTr/CASE_0000.nii.gz with a file for each channel, and of the
// Medical Segmentation Decathlon, imagesTr/CASE.nii.gz with all channels in one. dataset.json names
// the channels and the labels of both.

#include <spdlog/spdlog.h>

#include <map>
#include <nlohmann/json.hpp>

#include "imaging/studies/mapped_file.hpp"
#include "imaging/studies/sources.hpp"
#include "imaging/studies/text.hpp"
#include "imaging/studies/volume_names.hpp"
#include "imaging/studies/volume_series.hpp"
#include "support/error.hpp"

namespace vqood {

namespace fs = std::filesystem;
using nlohmann::json;

namespace {

struct DataSet {
  std::map<std::size_t, std::string> channels;
  std::optional<MaskKind> labels;
};

std::optional<MaskKind> labelled_structure(const json& labels) {
  // One version maps numbers to names, and the other names to numbers.
  const std::string names = lower_case(labels.dump());
  if (has_part(names, {"\"prostate\"", "gland", "zone", "\"pz\"", "\"tz\""}))
    return MaskKind::gland;
  if (has_part(names, {"lesion", "tumo", "cancer", "pca"})) return MaskKind::lesion;
  return {};
}

DataSet read_data_set(const fs::path& root) {
  const fs::path path = root / "dataset.json";
  if (!fs::exists(path)) return {};
  DataSet set;
  try {
    const json fields = json::parse(MappedFile(path, path.native()).bytes());
    const json& channels =
        fields.at(fields.contains("channel_names") ? "channel_names" : "modality");
    for (const auto& [index, name] : channels.items()) {
      set.channels[std::stoul(index)] = name.get<std::string>();
    }
    if (fields.contains("labels")) set.labels = labelled_structure(fields["labels"]);
  } catch (const std::exception& error) {
    fail("{}: cannot read the names of the channels: {}", path.string(), error.what());
  }
  if (!set.labels) {
    spdlog::warn("{}: its labels name neither the gland nor a lesion, so they are not used.",
                 path.string());
  }
  return set;
}

Series channel_series(VolumeSource source, const std::string& channel, bool is_only) {
  const std::string name = lower_case(channel);
  Contrast contrast = contrast_of({.description = name}, {});
  if (is_only && is_one_of(name, {"mr", "mri"})) contrast = Contrast::t2w;
  // PI-CAI's baseline calls the ADC "CT", so that nnU-Net keeps its absolute values.
  if (name == "ct") contrast = Contrast::adc;
  Series series = volume_series(std::move(source), contrast);
  series.summary.description = channel;
  return series;
}

void add_channels(FoundStudy& found, const fs::path& path, std::optional<std::size_t> channel,
                  const DataSet& set) {
  if (set.channels.empty()) {
    found.series.push_back(volume_series({path}, channel > 0U ? Contrast::other : Contrast::t2w));
    if (channel > 0U) found.fault = "no dataset.json names its channels. Add one, or a manifest.";
  }
  for (const auto& [index, name] : set.channels) {
    if (channel && channel != index) continue;
    const VolumeSource source{.path = path, .channel = channel ? 0 : index};
    found.series.push_back(channel_series(source, name, set.channels.size() == 1));
  }
}

FoundStudy start_study(const VolumeFile& file, const std::string& name, const DataSet& set) {
  const std::string id = safe_id(name);
  FoundStudy found{.study = {.id = id,
                             .patient = patient_in(id, {}),
                             .fingerprint = volume_fingerprint(id, file.path)},
                   .input = file.input};
  const fs::path images = file.path.parent_path();
  fs::path mask = images.parent_path() / ("labels" + images.filename().string().substr(6)) / name;
  mask += volume_extension(file.path.native());
  if (set.labels && fs::exists(mask)) {
    (set.labels == MaskKind::gland ? found.study.gland : found.study.lesion) = mask;
  }
  return found;
}

bool lies_in(const VolumeFile& file, WordList folders) {
  return is_one_of(file.path.parent_path().filename().native(), folders);
}

}  // namespace

std::vector<FoundStudy> take_training_layouts(std::vector<VolumeFile>& files) {
  const WordList image_folders = {"imagesTr", "imagesTs"};
  std::map<fs::path, DataSet> sets;
  std::map<fs::path, FoundStudy> cases;
  for (const VolumeFile& file : files) {
    if (!lies_in(file, image_folders)) continue;
    const fs::path folder = file.path.parent_path();
    const auto [set, is_new] = sets.try_emplace(folder.parent_path());
    if (is_new) set->second = read_data_set(set->first);

    std::string name = volume_stem(file.path);
    std::optional<std::size_t> channel;
    if (const std::size_t mark = name.rfind("_00");
        mark < name.size() && mark + 5 == name.size() && is_digits(name.substr(mark + 1))) {
      channel = std::stoul(name.substr(mark + 1));
      name.erase(mark);
    }
    const auto [found, is_first] = cases.try_emplace(folder / name);
    if (is_first) found->second = start_study(file, name, set->second);
    add_channels(found->second, file.path, channel, set->second);
  }
  std::erase_if(files, [&](const VolumeFile& file) {
    return lies_in(file, image_folders) || lies_in(file, {"labelsTr", "labelsTs"});
  });
  std::vector<FoundStudy> studies;
  studies.reserve(cases.size());
  for (auto& [key, found] : cases) studies.push_back(std::move(found));
  return studies;
}

}  // namespace vqood
