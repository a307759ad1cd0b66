#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "imaging/studies/image.hpp"

namespace vqood {

/// One DICOM series, or one volume file, as `vqood-prep --list` shows it.
struct SeriesSummary {
  std::string series;       ///< Its number, or its file's name.
  std::string description;  ///< Free text from the scanner: only ever shown, never stored.
  std::string role;         ///< What it is used as; empty if it is not.
  std::vector<float> b_values;
};

/// An acquired diffusion image: the geometric mean over its directions.
struct WeightedImage {
  float b = 0;  ///< In s/mm2.
  Image image;
};

/// The images that were chosen from a study, each on the grid on which it was acquired.
struct StudyImages {
  Image t2w;
  /// The pair that the ADC is fitted through, the lower b first; empty if the study has none.
  std::vector<WeightedImage> diffusion;
  /// The scanner's own, where there is no such pair. The ADC's unit is as the file has it.
  std::optional<Image> adc;
  std::optional<Image> high_b;
  std::string series_used;         ///< For the record. It identifies nobody.
  std::vector<std::string> notes;  ///< Where the study departs from what the method expects.
};

/// A study that has been found, and whose voxels are yet to be read.
struct Study {
  std::string id;
  std::string patient;
  /// Tells a patient's studies apart from one run to the next, and identifies nobody.
  std::string fingerprint;
  /// Whether the id is a PatientID, with a suffix that only counts the studies that were given.
  bool id_is_counted = false;
  std::string collection;
  std::optional<int> label;
  std::filesystem::path gland;  ///< Where the layout or the manifest gives one; likewise `lesion`.
  std::filesystem::path lesion;
  std::vector<SeriesSummary> series;
  /// Fails, naming the case and the cause, if the study cannot be used. Studies may be read on
  /// several threads at once.
  std::function<StudyImages(bool with_diffusion)> read;
};

/// The user's choice of series, by number or by a part of the description, in place of the rule's.
/// Several may be given, with commas between them.
struct SeriesRequest {
  std::string t2w;
  std::string diffusion;
};

/// All the studies in DICOM trees, folders of volumes and CSV manifests, in a fixed order. One that
/// is faulty is listed too, and fails when it is read.
std::vector<Study> find_studies(const std::vector<std::filesystem::path>& inputs,
                                const SeriesRequest& request);

/// Gives each study the label, collection and patient that a CSV file has for it. Warns of rows and
/// studies that find no partner, and fails where a label would be a guess.
void apply_labels(std::vector<Study>& studies, const std::filesystem::path& path);

enum class MaskKind { gland, lesion };

/// For each study, the file in `folder` that is named after it, or an empty path.
std::vector<std::filesystem::path> find_masks(const std::filesystem::path& folder, MaskKind kind,
                                              const std::vector<Study>& studies);

}  // namespace vqood
