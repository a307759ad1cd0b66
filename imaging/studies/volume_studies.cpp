#include <spdlog/spdlog.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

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

/// What dcm2niix writes beside a volume.
struct Sidecar {
  std::string protocol;
  std::string description;
  double number = 0;
  Acquisition acquisition;
};

struct NamedFile {
  const VolumeFile* file = nullptr;
  VolumeName name;
  Sidecar sidecar;

  [[nodiscard]] bool says_content() const {
    return !name.content.empty() || !sidecar.description.empty();
  }
};

std::string text_of(const json& fields, const char* key) {
  std::string text;
  if (!fields.contains(key)) return text;
  for (const json& value : fields[key]) {  // A lone string is a range of one.
    if (value.is_string()) text += (text.empty() ? "" : "\\") + value.get<std::string>();
  }
  return text;
}

Sidecar read_sidecar(const fs::path& volume) {
  const fs::path path = sidecar_of(volume, ".json");
  if (path.empty()) return {};
  const json fields = json::parse(MappedFile(path, path.native()).bytes(), nullptr, false);
  const auto number = [&](const char* key) {
    return fields.contains(key) && fields[key].is_number() ? fields[key].get<double>() : 0;
  };
  const auto lower = [&](const char* key) { return lower_case(text_of(fields, key)); };
  return {.protocol = text_of(fields, "ProtocolName"),
          .description = text_of(fields, "SeriesDescription"),
          .number = number("SeriesNumber"),
          .acquisition = {.image_type = lower("ImageType"),
                          .technique = lower("ScanningSequence") + " " + lower("ScanOptions"),
                          .sequence_name = lower("SequenceName"),
                          .echo_time = 1000 * number("EchoTime"),
                          .repetition_time = 1000 * number("RepetitionTime"),
                          .three_d = lower("MRAcquisitionType") == "3d"}};
}

/// dcm2niix puts the time of the study into its files' names, which tells studies apart.
std::string time_in(std::string_view content) {
  for (const std::string_view word : words_of(content)) {
    if (word.size() == 14 && is_digits(word)) return std::string(word);
  }
  return {};
}

void add_geometry(Series& series, const fs::path& path) {
  try {
    const Grid grid = read_grid(path, series.mention);
    series.spacing = grid.spacing;
    series.axial = series.axial && is_axial(grid);
  } catch (const Error&) {  // It matters only if the series is chosen, and reading it will say why.
    series.spacing = {};
  }
}

Image unless_mask(Image image) {
  constexpr std::size_t most_labels = 16;
  std::set<float> values;
  for (const float voxel : image.voxels) {
    if (values.insert(voxel).second && values.size() > most_labels) return image;
  }
  fail("its file holds only {} value(s), so it is a mask and no T2.", values.size());
}

Series series_of(const NamedFile& named) {
  const fs::path& path = named.file->path;
  const std::string& content = named.name.content;
  const Sidecar& sidecar = named.sidecar;
  VolumeSource source{path, read_b_values(sidecar_of(path, ".bval"))};
  if (const auto b = named.name.b_value(); b && source.b_values.empty()) source.b_values = {*b};

  Acquisition acquisition = sidecar.acquisition;
  acquisition.description = lower_case(sidecar.description.empty() ? content : sidecar.description);
  // dcm2niix gives the derived volume of a Philips series the name of the rest, and this suffix.
  if (content.ends_with("_adc") && source.b_values.empty()) acquisition.description += "_adc";
  const std::set<float> distinct(source.b_values.begin(), source.b_values.end());
  const Contrast contrast =
      named.says_content() || !distinct.empty()
          ? contrast_of(acquisition, std::vector(distinct.begin(), distinct.end()))
          : Contrast::t2w;

  Series series = volume_series(std::move(source), contrast);
  series.summary.description = sidecar.description.empty() ? as_utf8(content) : sidecar.description;
  series.acquisition = acquisition;
  series.number = sidecar.number;
  series.axial = !has_word(acquisition.description, {"sag", "sagittal", "cor", "coronal"});
  if (contrast != Contrast::other) add_geometry(series, path);
  if (contrast == Contrast::t2w && !named.says_content()) {
    series.read = [read = series.read](std::optional<float> b) { return unless_mask(read(b)); };
  }
  return series;
}

void add_mask(FoundStudy& found, const NamedFile& mask) {
  const std::optional<MaskKind> kind = mask.name.mask_kind();
  if (!kind) return;  // A lesion taken for the gland would give a wrong score, not an error.
  fs::path& path = kind == MaskKind::gland ? found.study.gland : found.study.lesion;
  if (!path.empty()) found.fault = "two files are named as the same mask. List one in a manifest.";
  path = mask.file->path;
}

FoundStudy study_of(const std::vector<NamedFile>& files) {
  const NamedFile& first = files.front();
  FoundStudy found{.study = {.id = safe_id(first.name.id),
                             .patient = safe_id(patient_in(first.name.id, first.name.home))},
                   .input = first.file->input,
                   .time = time_in(first.name.content),
                   .presumed = files.size() == 1 && !first.says_content()};
  fs::path sampled;
  for (const NamedFile& named : files) {
    if (named.name.is_mask()) {
      add_mask(found, named);
      continue;
    }
    try {
      found.series.push_back(series_of(named));
      if (found.series.back().contrast == Contrast::t2w) sampled = named.file->path;
    } catch (const Error& error) {
      found.fault = error.what();
    }
  }
  found.study.fingerprint =
      volume_fingerprint(found.study.id, sampled.empty() ? first.file->path : sampled);
  return found;
}

/// A file whose name does not say what it holds is taken for a T2, but not beside files that do
/// say.
void drop_unnamed(std::vector<NamedFile>& files) {
  std::set<fs::path> with_named_t2;
  for (const NamedFile& named : files) {
    if (!named.name.is_mask() && has_part(named.name.content, {"t2"})) {
      with_named_t2.insert(named.name.home);
    }
  }
  const std::size_t dropped = std::erase_if(files, [&](const NamedFile& named) {
    return !named.says_content() && with_named_t2.contains(named.name.home);
  });
  if (dropped > 0) {
    spdlog::warn("{} volume file(s) are passed over: their names do not say what they hold.",
                 dropped);
  }
}

}  // namespace

std::vector<FoundStudy> group_volumes(std::span<const VolumeFile> files) {
  std::vector<NamedFile> named_files;
  for (const VolumeFile& file : files) {
    Sidecar sidecar = read_sidecar(file.path);
    named_files.push_back({&file, parse_volume_name(file.path, sidecar.protocol), sidecar});
  }
  drop_unnamed(named_files);
  std::map<std::array<std::string, 3>, std::vector<NamedFile>> cases;
  for (NamedFile& named : named_files) {
    const VolumeName& name = named.name;
    cases[{name.home, name.id, time_in(name.content)}].push_back(std::move(named));
  }
  std::vector<FoundStudy> studies;
  for (const auto& [key, members] : cases) {
    const auto is_mask = [](const NamedFile& named) { return named.name.is_mask(); };
    if (!std::ranges::all_of(members, is_mask)) studies.push_back(study_of(members));
  }
  return studies;
}

}  // namespace vqood
