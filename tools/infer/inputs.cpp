#include "tools/infer/inputs.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <fstream>
#include <utility>

#include "imaging/prepare_case.hpp"
#include "imaging/studies/text.hpp"
#include "imaging/studies/volume_names.hpp"
#include "support/error.hpp"
#include "tools/failure_of.hpp"
#include "tools/model_segmenter.hpp"

namespace vqood {

namespace fs = std::filesystem;

namespace {

bool has_mark(const fs::path& path, std::streamoff offset, std::string_view mark) {
  std::string bytes(mark.size(), '\0');
  if (!fs::is_regular_file(path)) return false;
  std::ifstream(path, std::ios::binary).seekg(offset).read(bytes.data(), std::ssize(bytes));
  return bytes == mark;
}

/// Anything else is taken for a cohort file, so that one that is missing or damaged is an error.
bool is_of_studies(const fs::path& path) {
  if (fs::is_directory(path)) {
    require(!fs::is_empty(path), "{}: the folder is empty. Name studies or a cohort file.",
            path.string());
    return true;
  }
  const std::string extension = lower_case(path.extension().native());
  return !volume_extension(path.native()).empty() || has_mark(path, 128, "DICM") ||
         is_one_of(extension, {".csv", ".tsv", ".dcm", ".bval", ".bvec", ".json", ".raw", ".zraw"});
}

}  // namespace

Inputs::Inputs(const std::vector<fs::path>& paths, const StudyOptions& options, Task task,
               const std::string& model, const Compute& compute)
    : task_(std::move(task)) {
  for (auto next = paths.begin(); next != paths.end();) {
    const auto cohort = std::find_if_not(next, paths.end(), is_of_studies);
    if (cohort != next) add_studies({next, cohort}, options.series);
    next = cohort;
    if (next != paths.end()) add_cohort(*next++);
  }
  if (studies_.empty()) {
    require(!options.any(),
            "Masks, labels, series and a segmenter are for studies, and the inputs are cohort "
            "files. Leave out those flags.");
    return;
  }
  preparation_ = preparation_for(task_, model);
  require(task_.in_plane_spacing.has_value(),
          "{}: its training cases stated no spacing, so a study cannot be made like them. Prepare "
          "it with vqood-prep, at their --size and --spacing, and score that file.",
          model);
  annotate(studies_, options);
  if (!options.segmenter.empty()) segmenter_ = open_segmenter(options.segmenter, compute);
  spdlog::info("Studies are prepared as {}.", preparation_.describe());
}

void Inputs::add_cohort(const fs::path& path) {
  const Cohort& cohort = cohorts_.emplace_back(path);
  for (const std::string& id : cohort.case_ids()) cases_.emplace_back(CaseRef{&cohort, id});
}

void Inputs::add_studies(const std::vector<fs::path>& paths, const SeriesRequest& series) {
  for (Study& study : find_studies(paths, series)) {
    cases_.emplace_back(studies_.size());
    studies_.push_back(std::move(study));
  }
}

bool Inputs::takes_device(std::size_t index) const {
  const auto* const study = std::get_if<std::size_t>(&cases_[index]);
  return segmenter_ && study != nullptr && studies_[*study].gland.empty();
}

ReadCase Inputs::read(std::size_t index) const {
  const auto* const stored = std::get_if<CaseRef>(&cases_[index]);
  ReadCase result = stored != nullptr ? read_stored(*stored)
                                      : read_study(studies_[std::get<std::size_t>(cases_[index])]);
  if (result.scan) result.row.label = result.scan->label;
  return result;
}

ReadCase Inputs::read_stored(const CaseRef& stored) const {
  ReadCase result{{.id = stored.id}};
  result.row.reason = failure_of(stored.id, [&] {
    const CaseInfo info = stored.cohort->describe(stored.id);
    result.row.collection = info.collection;
    result.row.label = info.label;
    result.scan = read_case(*stored.cohort, stored.id, task_);
  });
  return result;
}

ReadCase Inputs::read_study(const Study& study) const {
  ReadCase result{{study.id, study.collection, study.label}};
  result.row.reason = failure_of(study.id, [&] {
    const CaseRecord record = prepare_case(study, preparation_, segmenter_);
    require(task_.kind != TaskKind::lesion || record.masks.contains("gland"),
            "Case {}: it has no gland mask, which the model reads. Pass --gland or --segmenter.",
            study.id);
    spdlog::info("{}", summary_of(record.info));
    result.scan = make_case(record, task_);
  });
  return result;
}

}  // namespace vqood
