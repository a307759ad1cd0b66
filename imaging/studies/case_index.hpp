#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "imaging/studies/study.hpp"

namespace vqood {

/// Finds the studies that a name in a table or on a file may stand for.
class CaseIndex {
 public:
  using Indices = std::vector<std::size_t>;

  explicit CaseIndex(const std::vector<Study>& studies);

  /// The study of that id; failing that, all whose id differs only as a spreadsheet would change
  /// it: in letter case, or in the zeros before a number.
  [[nodiscard]] Indices with_id(const std::string& name) const { return ids_.find(name); }
  /// Likewise for the patient.
  [[nodiscard]] Indices of_patient(const std::string& name) const { return patients_.find(name); }
  /// Those whose id could be `name` as a spreadsheet has changed it, the exact one among them.
  [[nodiscard]] Indices alike(const std::string& name) const { return ids_.find_loosely(name); }
  /// Whether `names` has a further study of the patient than there is here. The suffixes of a
  /// patient's ids count the studies that are given, so they then mean other studies than there.
  [[nodiscard]] bool lacks_a_sibling(const Study& study, const std::set<std::string>& names) const;

 private:
  struct Names {
    std::map<std::string, Indices> exact;
    std::map<std::string, Indices> loose;

    void add(const std::string& name, std::size_t index);
    [[nodiscard]] Indices find(const std::string& name) const;
    [[nodiscard]] Indices find_loosely(const std::string& name) const;
  };

  Names ids_;
  Names patients_;
};

}  // namespace vqood
