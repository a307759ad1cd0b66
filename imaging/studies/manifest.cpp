#include <algorithm>
#include <set>

#include "imaging/studies/dicom_studies.hpp"
#include "imaging/studies/input_files.hpp"
#include "imaging/studies/sources.hpp"
#include "imaging/studies/text.hpp"
#include "imaging/studies/volume_names.hpp"
#include "imaging/studies/volume_series.hpp"
#include "support/error.hpp"
#include "support/table.hpp"

namespace vqood {

namespace fs = std::filesystem;

namespace {

struct Row {
  const Table& table;
  std::size_t index;
  const fs::path& folder;

  [[nodiscard]] std::string text(std::string_view column) const {
    return std::string(table.text(index, column));
  }
  /// Empty for an empty cell.
  [[nodiscard]] fs::path path(std::string_view column) const {
    std::string cell = text(column);
    if (is_one_of(cell, {"", "NA", "N/A", "NaN"})) return {};
    std::ranges::replace(cell, '\\', '/');
    return folder / cell;
  }
};

FoundStudy dicom_study(const fs::path& folder) {
  std::error_code error;
  require(fs::is_directory(folder, error), "its DICOM folder is not there. Check the manifest.");
  DicomIndex index;
  index.add(FileLister().list(folder), 0);
  std::vector<FoundStudy> studies = index.take_studies();
  require(studies.size() == 1, "its DICOM folder holds {} studies, not one.", studies.size());
  return std::move(studies.front());
}

FoundStudy volume_study(const Row& row, const std::string& id) {
  require(!row.path("t2w").empty(), "the manifest gives it no T2.");
  FoundStudy found{.study = {.fingerprint = volume_fingerprint(id, row.path("t2w"))}};
  const auto add = [&](std::string_view column, Contrast contrast, std::vector<float> b_values) {
    if (row.path(column).empty()) return;
    found.series.push_back(volume_series({row.path(column), std::move(b_values)}, contrast));
    found.series.back().summary.description = found.series.back().acquisition.description = column;
  };
  add("t2w", Contrast::t2w, {});
  add("adc", Contrast::adc, {});
  add("hbv", Contrast::high_b, {});
  const fs::path bval = row.path("bval");
  const auto b_values = read_b_values(bval.empty() ? sidecar_of(row.path("dwi"), ".bval") : bval);
  add("dwi", b_values.empty() ? Contrast::high_b : Contrast::diffusion, b_values);
  return found;
}

FoundStudy study_of(const Row& row) {
  const std::string id = safe_id(row.text("case"));
  require(!id.empty(), "{}: the row names no case.", row.table.place(row.index));
  FoundStudy found;
  try {
    found = row.path("dicom").empty() ? volume_study(row, id) : dicom_study(row.path("dicom"));
  } catch (const Error& error) {
    found = {.study = {.fingerprint = digest({id})}, .fault = error.what()};
  }
  Study& study = found.study;
  study.id = id;
  // A manifest may be there to keep the scanner's PatientID out of the cohort.
  study.patient = row.text("patient").empty() ? patient_in(id, {}) : safe_id(row.text("patient"));
  study.collection = row.text("collection");
  study.label = row.table.label(row.index, "label");
  study.gland = row.path("gland");
  study.lesion = row.path("lesion");
  return found;
}

}  // namespace

std::vector<Column> manifest_columns() {
  return {{"case", {"case_id", "id"}},
          {"t2w", {"t2"}, false},
          {"adc", {}, false},
          {"hbv", {"high_b"}, false},
          {"dwi", {"diffusion"}, false},
          {"bval", {}, false},
          {"dicom", {}, false},
          {"gland", {}, false},
          {"lesion", {}, false},
          {"label", {"case_csPCa"}, false},
          {"collection", {"center"}, false},
          {"patient", {"patient_id"}, false}};
}

std::vector<FoundStudy> manifest_studies(const Table& table, const fs::path& folder) {
  require(table.rows() > 0, "the manifest lists no case.");
  require(table.has("t2w") || table.has("dicom"),
          "{}: a manifest needs a column t2w or dicom. A table of labels goes after --labels.",
          table.place(0));
  std::vector<FoundStudy> studies;
  std::set<std::string> ids;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    studies.push_back(study_of({table, row, folder}));
    const std::string& id = studies.back().study.id;
    require(ids.insert(id).second, "{}: case {} is listed twice. Give each row an id of its own.",
            table.place(row), id);
  }
  return studies;
}

}  // namespace vqood
