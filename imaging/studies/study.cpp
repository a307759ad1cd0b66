#include "imaging/studies/study.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "imaging/studies/dicom_studies.hpp"
#include "imaging/studies/input_files.hpp"
#include "imaging/studies/sources.hpp"
#include "imaging/studies/text.hpp"
#include "imaging/studies/volume_names.hpp"
#include "support/error.hpp"
#include "support/table.hpp"

namespace vqood {

namespace fs = std::filesystem;

namespace {

void append(std::vector<FoundStudy>& studies, std::vector<FoundStudy> more) {
  std::ranges::move(more, std::back_inserter(studies));
}

std::vector<FoundStudy> read_manifest(const fs::path& path, std::size_t input) {
  std::vector<FoundStudy> studies =
      manifest_studies(Table::read(path, "manifest", manifest_columns()), path.parent_path());
  for (FoundStudy& found : studies) found.input = input;
  return studies;
}

/// A volume that is named after a study and says no more is a mask of it, not another study.
void drop_namesakes(std::vector<FoundStudy>& studies) {
  std::set<std::string> ids;
  for (const FoundStudy& found : studies) {
    if (!found.presumed) ids.insert(found.study.id);
  }
  const std::size_t dropped = std::erase_if(studies, [&](const FoundStudy& found) {
    return found.presumed && ids.contains(found.study.id);
  });
  if (dropped > 0) {
    spdlog::warn("{} volume file(s) that bear only the name of another study are passed over.",
                 dropped);
  }
}

/// Gathers the files of all inputs before it groups them, since a study may be spread over several.
class Search {
 public:
  void add(const fs::path& path, std::size_t input) {
    if (lister_.has_seen(path)) return;
    std::vector<std::string> others;
    std::size_t images = 0;
    for (std::string& file : lister_.list(path)) {
      if (volume_extension(file).empty()) {
        others.push_back(std::move(file));
        continue;
      }
      ++images;
      if (seen_.insert(file).second) volumes_.push_back({file, input});
    }
    images += dicom_.add(others, input);
    // A shell's pattern may take in sidecars and the like, so lone files may be anything.
    require(images > 0 || !fs::is_directory(path),
            "{}: it holds no DICOM MR image, and no NIfTI, MHA or NRRD file.", path.string());
  }

  std::vector<FoundStudy> take_studies() {
    std::vector<FoundStudy> studies = dicom_.take_studies();
    for (FoundStudy& found : studies) found.study.id_is_counted = true;
    append(studies, take_training_layouts(volumes_));
    append(studies, group_volumes(volumes_));
    drop_namesakes(studies);
    std::ranges::sort(studies, {}, [](const FoundStudy& found) {
      return std::tie(found.study.id, found.time, found.study.fingerprint);
    });
    return studies;
  }

 private:
  FileLister lister_;
  DicomIndex dicom_;
  std::vector<VolumeFile> volumes_;
  std::set<std::string> seen_;
};

/// The first study of an id keeps it, and the others get _2, _3 and so on.
void make_ids_unique(std::vector<FoundStudy>& studies) {
  std::set<std::string> taken;
  for (const FoundStudy& found : studies) taken.insert(found.study.id);
  std::map<std::string, int> counts;
  for (FoundStudy& found : studies) {
    const std::string id = found.study.id;
    int& count = counts[id];
    if (++count == 1) continue;
    while (!taken.insert(found.study.id = fmt::format("{}_{}", id, count)).second) ++count;
  }
}

}  // namespace

std::vector<Study> find_studies(const std::vector<fs::path>& inputs, const SeriesRequest& request) {
  std::vector<FoundStudy> found;
  Search search;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    const fs::path& path = inputs[input];
    if (is_one_of(lower_case(path.extension().native()), {".csv", ".tsv"})) {
      append(found, read_manifest(path, input));
    } else {
      search.add(path, input);
    }
  }
  append(found, search.take_studies());
  require(!found.empty(),
          "{}: no study was found. Give DICOM MR images; NIfTI, MHA or NRRD images, named as "
          "CASE_t2w.nii.gz is; or a manifest (.csv).",
          inputs.empty() ? "" : inputs.front().string());
  make_ids_unique(found);
  std::ranges::stable_sort(found, {}, &FoundStudy::input);

  std::vector<Study> studies;
  studies.reserve(found.size());
  for (FoundStudy& study : found) studies.push_back(select_series(std::move(study), request));
  return studies;
}

}  // namespace vqood
