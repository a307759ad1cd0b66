#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "imaging/studies/dicom_stack.hpp"
#include "imaging/studies/series.hpp"

namespace vqood {

/// Sorts DICOM files into studies and series by their headers, wherever they lie.
class DicomIndex {
 public:
  /// Reads the headers on all cores. Returns how many of the files are MR images.
  std::size_t add(std::span<const std::string> files, std::size_t input);
  std::vector<FoundStudy> take_studies();

 private:
  struct SeriesEntry {
    std::string description;
    Acquisition acquisition;
    std::vector<Stack> stacks;
  };
  /// Its number, its UID, and what its images declare themselves to be.
  using SeriesKey = std::tuple<double, std::string, std::optional<Contrast>>;
  struct StudyEntry {
    std::size_t input = 0;
    std::string time;
    std::map<SeriesKey, SeriesEntry> series;
  };

  void add_file(const std::string& path, const DicomHeader& header, std::size_t input);
  static Series series_of(double number, SeriesEntry entry);
  [[nodiscard]] bool lies_beside_damage(const SeriesEntry& entry) const;

  std::map<std::pair<std::string, std::string>, StudyEntry> studies_;  ///< By PatientID and UID.
  std::set<std::string, std::less<>> damaged_folders_;
};

}  // namespace vqood
